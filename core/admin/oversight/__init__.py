"""What admins are told without asking."""
