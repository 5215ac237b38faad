"""Behavioural cases for the whole agent, and replays of stored turns."""
