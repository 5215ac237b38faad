"""From a message to its reply: intake, turns as work, and commands."""
