"""Getting replies to people, each exactly once."""

from core.delivery.sending import KEEP_TRYING_FOR, amend, send

__all__ = ["KEEP_TRYING_FOR", "amend", "send"]
