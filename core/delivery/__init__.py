"""Getting replies to people, each exactly once."""

from core.delivery.sending import amend, send

__all__ = ["amend", "send"]
