"""OpenTelemetry traces and Prometheus metrics. Neither holds anyone's words."""
