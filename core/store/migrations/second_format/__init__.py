"""The steps from format 0001 to 0002, a module for each area."""
