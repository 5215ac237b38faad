"""Checks an answer: against its evidence with no model, and then with the `reflection` model."""

from core.agent.critic.grounding import ground
from core.agent.critic.reviewing import Review, review, score

__all__ = ["Review", "ground", "review", "score"]
