"""From a query to the best memories that a scope may see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from core.memory.recall.entries import SOURCE, Entry
from core.memory.recall.found import Found, without_copies
from core.memory.recall.match import Match, match
from core.memory.recall.question import Question, is_about_past, is_about_self, read_question
from core.memory.recall.relevance import relevant
from core.memory.recall.signals import score, signals, standing
from core.memory.recall.timeline import Timeline, is_outdated, visible
from core.memory.recall.updates import SOME_SUPPORT, overtaken_last, prefer_current
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors, from_bytes
from core.search.keywords import Flags, Scores
from core.search.partitions import Partition
from core.store import memories
from core.types.audience import Scope

_SPARE = 15  # candidates beyond the limit: for copies, and for newer statements that rank low
_BEACON_BONUS = 0.7
_BEACONS = 2


@dataclass(frozen=True)
class Search:
    """One query, over the memories that it may see. Its plain methods block."""

    deps: SearchDeps
    scope: Scope
    partitions: Sequence[Partition[Entry]]
    timeline: Timeline
    question: Question
    now: datetime
    vector: Vectors | None = None

    async def embedded(self) -> "Search":
        return replace(self, vector=await self.deps.index.vector_for(self.question.text))

    def matched(self) -> Match:
        closeness = self.deps.index.closeness(self.partitions, self.timeline.ids, self.vector)
        return match(self.timeline, self.question, closeness, self.now)

    def ranked(self, limit: int, fill: bool) -> list[Found]:
        timeline, question, matched = self.timeline, self.question, self.matched()
        is_relevant = relevant(timeline, question, matched)
        if not (fill or is_relevant.any()):
            return []
        measured = signals(timeline, question, matched)
        scores = score(timeline, measured) + standing(timeline, matched, self.now)
        scores += self._beacon_bonus()
        if fill:
            matches = ~np.isnan(matched.closeness) | (measured["keywords_of_sitting"] > 0)
        else:
            matches = matched.support >= SOME_SUPPORT
        order = self._best_first(scores)
        best = order[matches[order]][: limit + _SPARE]
        rows = np.union1d(best, order[is_relevant[order]][:limit]).tolist()
        found = self._load(rows, scores, is_relevant, matched)
        return without_copies(prefer_current(found, question, self.deps.embedder))

    def portrait(self, limit: int) -> list[Found]:
        """What is known of the person: their facts, then what they have said of themselves."""
        timeline, column, matched = self.timeline, self.timeline.column, self.matched()
        telling = column("is_personal") > column("only_asks") + column("is_small_talk")
        scores = standing(timeline, matched, self.now)
        scores = scores + 3 * column("is_distilled") + (column("topics") > 0)
        order = self._best_first(scores)
        rows = order[telling[order]][: limit + _SPARE].tolist()
        found = without_copies(self._load(rows, scores, telling, matched))
        return overtaken_last(found, self.deps.embedder)

    def _best_first(self, scores: Scores) -> NDArray[np.intp]:
        """Of two that score the same, the later one comes first."""
        return np.lexsort(np.stack([self.timeline.column("id"), scores]))[::-1]

    def _load(
        self, rows: list[int], scores: Scores, is_relevant: Flags, matched: Match
    ) -> list[Found]:
        entries = self.timeline.entries
        stored = self.deps.db.run(memories.by_id, [entries[row].id for row in rows])
        everything = _entries(self.partitions)
        found = [
            Found(
                memory=memory,
                score=float(scores[row]),
                entry=entries[row],
                support=float(matched.support[row]),
                covered=float(matched.covered[row]),
                is_relevant=bool(is_relevant[row]),
                is_superseded=is_outdated(entries[row], everything, self.scope),
            )
            for row in rows
            # The row may have been erased or made private since its partition was read.
            if (memory := stored.get(entries[row].id))
            and self.scope.admits(memory.owner, memory.audience, memory.shared)
        ]
        return sorted(found, key=lambda item: (item.score, item.memory.id), reverse=True)

    def _beacon_bonus(self) -> Scores:
        """Cards of the two topics that are nearest to the query are looked at first."""
        anchors = self.timeline.column("beacon_id")
        ids = np.unique(anchors[~np.isnan(anchors)]).astype(int).tolist()
        nearest: list[tuple[float, int]] = []
        if ids and self.vector is not None:
            nearest = [
                (float(from_bytes([beacon.embedding])[0] @ self.vector), beacon.id)
                for beacon in self.deps.db.run(memories.topic_beacons, ids)
                if beacon.embedding
                and beacon.embedding_model == self.deps.embedder.name
                and self.scope.admits(beacon.owner, beacon.audience)
            ]
        best = [beacon_id for _, beacon_id in sorted(nearest, reverse=True)[:_BEACONS]]
        return np.where(np.isin(anchors, best), _BEACON_BONUS, 0.0)


async def find(
    deps: SearchDeps,
    scope: Scope,
    query: str,
    now: datetime,
    limit: int,
    *,
    vector: Vectors | None = None,
    fill: bool = False,
    episodes: bool = False,
) -> list[Found]:
    """The best first, with some to spare; unless `fill`, none if none is relevant."""

    def finish(search: Search) -> list[Found]:
        portrait = search.portrait(limit) if is_about_self(query) else []
        return portrait or search.ranked(limit, fill)

    def begin() -> Search | list[Found]:
        """A turn brings its vector, and so is done in one trip to a thread."""
        search = prepare(deps, scope, query, now, episodes)
        if search is None:
            return []
        if vector is None or search.question.speakers:  # a speaker's name is read as "I"
            return search
        return finish(replace(search, vector=vector))

    begun = await deps.index.executor.call(begin)
    if isinstance(begun, Search):
        return await deps.index.executor.call(finish, await begun.embedded())
    return begun


def prepare(
    deps: SearchDeps, scope: Scope, query: str, now: datetime, episodes: bool = False
) -> Search | None:
    """None if the scope can see nothing, which costs one small query. Blocks."""
    partitions = deps.index.open(SOURCE, scope.owners)
    if not partitions:
        return None
    with_past = is_about_past(query, now.date())

    def build() -> Timeline:
        seen = visible(_entries(partitions), scope, with_past)
        return Timeline(entry for entry in seen if (entry.kind == "episode") == episodes)

    revisions = tuple((partition.name, partition.revision) for partition in partitions)
    timeline = partitions[0].view((revisions, scope, with_past, episodes), build)
    if not timeline.ids:
        return None
    question = read_question(query, timeline.speakers, now.date())
    return Search(deps, scope, partitions, timeline, question, now)


def _entries(partitions: Sequence[Partition[Entry]]) -> dict[int, Entry]:
    entries: dict[int, Entry] = {}
    for partition in partitions:
        entries |= partition.entries
    return entries
