"""A folder for each person, and a sandbox to run commands in it."""
