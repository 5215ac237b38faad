"""The Assistant, and the one place that builds and wires the parts."""
