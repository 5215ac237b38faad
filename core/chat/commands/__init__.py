"""Commands, written once and shown by each platform."""
