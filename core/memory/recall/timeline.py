"""The memories that one search may see, in order, as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np

from core.memory.recall.entries import Entry
from core.search.keywords import Keywords, Scores
from core.types.audience import Scope

# After a silence this long, a message no longer follows on from the one before.
_PAUSE_SECONDS = 6 * 3600


def visible(entries: Mapping[int, Entry], scope: Scope, with_past: bool) -> list[Entry]:
    """The audience rule comes first: what it hides has no effect on what remains."""
    return [
        entry
        for entry in entries.values()
        if scope.admits(entry.owner, entry.audience, entry.shared)
        and not entry.is_hidden
        and (with_past or not entry.is_superseded or not is_outdated(entry, entries, scope))
    ]


def is_outdated(entry: Entry, entries: Mapping[int, Entry], scope: Scope) -> bool:
    """Whether something that this scope can see has replaced the entry."""
    seen = set()
    while entry.is_superseded and entry.id not in seen:
        seen.add(entry.id)
        successor = entries.get(entry.superseded_by or 0)
        if successor is None:
            # Forgotten since. Only its owner may learn that there was one.
            return scope.private
        if scope.admits(successor.owner, successor.audience, successor.shared):
            return True
        entry = successor
    return False


class Timeline:
    """Messages lie in sittings: unbroken stretches of one conversation. A fact sits alone."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        order = attrgetter("kind", "owner", "audience", "conversation", "at", "id")
        self.entries: Sequence[Entry] = sorted(entries, key=order)
        self.ids = [entry.id for entry in self.entries]
        self.keywords = Keywords([entry.terms for entry in self.entries])
        self._columns: dict[str, Scores] = {}
        opens = [True, *map(_opens_sitting, self.entries, self.entries[1:])][: len(self.ids)]
        starts, sitting = np.flatnonzero(opens), np.cumsum(opens, dtype=int) - 1
        self._rows = np.arange(len(self.ids))
        self._start = starts[sitting]
        self._end = np.append(starts[1:], len(self.ids))[sitting]

    @cached_property
    def speakers(self) -> set[str]:
        return {entry.speaker for entry in self.entries} - {""}

    @cached_property
    def voice(self) -> Scores:
        """A number for each row's speaker."""
        numbers = {speaker: number for number, speaker in enumerate(self.speakers, start=1)}
        return np.array([numbers.get(entry.speaker, 0) for entry in self.entries], float)

    @cached_property
    def novelty(self) -> Scores:
        return self.keywords.novelty(lookback=6)

    def column(self, name: str) -> Scores:
        """One attribute of every entry; None becomes NaN."""
        if name not in self._columns:
            self._columns[name] = np.array(list(map(attrgetter(name), self.entries)), float)
        return self._columns[name]

    def before(self, values: Scores, steps: int = 1) -> Scores:
        """Each row's value from that many messages earlier in its sitting, or 0."""
        source = self._rows - steps
        inside = (source >= self._start) & (source < self._end)
        return np.where(inside, values.take(source, mode="clip"), 0)

    def total(self, values: Scores, first: int, last: int) -> Scores:
        """Each row's sum over the messages of its sitting from `first` to `last` steps away."""
        running = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
        start = np.maximum(self._rows + first, self._start)
        end = np.minimum(self._rows + last + 1, self._end)
        return np.asarray(np.maximum(running[end] - running[start], 0))

    def best_around(self, values: Scores, reach: int) -> Scores:
        best: Scores = np.max([self.before(values, n) for n in range(-reach, reach + 1)], axis=0)
        return best


def _opens_sitting(previous: Entry, entry: Entry) -> bool:
    return not (
        previous.kind == entry.kind == "message"
        and entry.at - previous.at < _PAUSE_SECONDS
        and previous.conversation == entry.conversation
        and previous.audience == entry.audience
        and previous.owner == entry.owner
    )
