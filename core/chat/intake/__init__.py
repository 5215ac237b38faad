"""Deciding which messages Corvid answers, and committing them as work."""
