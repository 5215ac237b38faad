"""What a feature or a tool is, and the registry of tools."""
