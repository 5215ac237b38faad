"""Leaving out whatever came from a message that changed, or may have, while Corvid was away."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import Protocol, TypeVar

from core.store import doubts
from core.store.database import Database

UNCHECKED = "Some sources are left out until the chat platform confirms that they still stand."


class RecheckDeps(Protocol):
    @property
    def db(self) -> Database: ...

    async def recheck(self, refs: Collection[str]) -> bool:
        """Look for missed deletions and edits of their messages. On True, read them again."""


class _Stored(Protocol):
    @property
    def ref(self) -> str: ...


Source = TypeVar("Source", bound=_Stored)


class Recheck:
    """For one reply, so that a failing platform is waited for only once for each source."""

    def __init__(self, deps: RecheckDeps, on_left_out: Callable[[], None] = lambda: None) -> None:
        self.follows_gap = True  # deletions and edits may have been missed, until known otherwise
        self.unchecked: set[str] = set()  # refs whose messages the platform would not confirm
        self._deps = deps
        self._on_left_out = on_left_out

    async def current(self, look: Callable[[], Awaitable[Sequence[Source]]]) -> list[Source]:
        """What `look` finds, once its messages are checked."""
        found = await look()
        while await self.must_read_again(one.ref for one in found):
            found = await look()
        return self.without_unchecked(found)

    async def must_read_again(self, refs: Iterable[str]) -> bool:
        """Whether a message behind these has changed, or is now found to be beyond checking."""
        wanted = set(refs)
        new = wanted - self.unchecked
        is_stale = self.follows_gap and await self._deps.recheck(new)
        if is_stale:
            self.unchecked |= await self._deps.db.call(doubts.among, new)
        if wanted & self.unchecked:
            self._on_left_out()
        return is_stale

    def without_unchecked(self, found: Iterable[Source]) -> list[Source]:
        return [one for one in found if one.ref not in self.unchecked]

    def listing(self, found: str, if_none: str) -> str:
        """It never says that there is nothing, when something was left out."""
        return f"{found}\n\n{UNCHECKED}".lstrip() if self.unchecked else found or if_none
