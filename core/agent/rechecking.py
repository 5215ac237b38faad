"""Keeping out of a prompt whatever came from a message that changed while Corvid was away."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Protocol, TypeVar

from core.agent.turn import Turn
from core.store import doubts

UNCHECKED = "Some sources are left out until the chat platform confirms that they still stand."


class _Stored(Protocol):
    @property
    def ref(self) -> str: ...


Source = TypeVar("Source", bound=_Stored)


async def current(turn: Turn, look: Callable[[], Awaitable[list[Source]]]) -> list[Source]:
    """What `look` finds, once its messages are checked."""
    found = await look()
    while await must_read_again(turn, (one.ref for one in found)):
        found = await look()
    return without_unchecked(turn, found)


async def must_read_again(turn: Turn, refs: Iterable[str]) -> bool:
    """Whether a message behind these has changed, or is now found to be beyond checking."""
    new = set(refs) - turn.unchecked
    if not (turn.follows_gap and await turn.deps.recheck(new)):
        return False
    turn.unchecked |= await turn.deps.db.call(doubts.among, new)
    return True


def without_unchecked(turn: Turn, found: list[Source]) -> list[Source]:
    kept = [one for one in found if one.ref not in turn.unchecked]
    if len(kept) < len(found) and UNCHECKED not in turn.budget.left_out:
        turn.budget.left_out.append(UNCHECKED)
        turn.add_note(UNCHECKED)
    return kept
