"""Decides what a message needs, and which tools, with no model call."""

from core.agent.router.router import Router

__all__ = ["Router"]
