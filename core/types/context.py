"""The context budget: how much room a request has, and how a turn spent it."""

from typing import Literal, get_args

from pydantic import BaseModel

# In the order in which they get room when it is short. Tool results have a reserve of their own.
Part = Literal[
    "instructions",
    "attachments",
    "thread",
    "history",
    "preferences",
    "passages",
    "memories",
    "chat",
]
PARTS: tuple[Part, ...] = get_args(Part)


class AttachedFile(BaseModel):
    """A file that was read for a conversation. Its text is `core.store.turns.AttachedText`."""

    turn_id: str  # erasing that turn erases the file
    position: int
    name: str


class ContextBudget(BaseModel):
    """Every part of a prompt asks this for its room. All figures are estimated tokens."""

    total: int  # messages and tools together
    reserve: int  # kept free for this turn's tool results
    result: int  # the most of one tool result that is shown at once
    tools: int  # the most for tools that nobody asked for by name
    shares: dict[Part, int]  # the most that each part may take
    spent: dict[Part, int] = {}
    left_out: list[str] = []  # in words, for the model and the trace

    @property
    def left(self) -> int:
        return max(0, self.total - self.reserve - sum(self.spent.values()))

    def room(self, part: Part) -> int:
        """A ceiling, not a target."""
        own = self.shares.get(part, self.total) - self.spent.get(part, 0)
        return max(0, min(own, self.left))

    def spend(self, part: Part, tokens: int) -> None:
        if tokens:
            self.spent[part] = self.spent.get(part, 0) + tokens
