"""One-off and recurring reminders."""
