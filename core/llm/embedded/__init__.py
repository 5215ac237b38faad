"""The model that runs inside the process, with no key."""
