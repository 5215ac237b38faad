"""The failures that Corvid expects."""


class CorvidError(Exception):
    """A failure whose text names the cause and is safe to show to a person."""
