"""Cases for the agent: what one holds, and saving or replaying a stored turn as one."""
