"""What ranking knows about each memory, worked out once when it is loaded."""

import re
from collections import namedtuple
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import bindparam
from sqlmodel import Session, col

from core.memory import wording
from core.memory.recall.periods import mentions_time
from core.memory.recall.topics import topics_told
from core.search.keywords import pack
from core.search.partitions import Source
from core.store.engine import Prepared, select_as
from core.store.indexing import MEMORIES
from core.store.memories import SHORT_LIVED, Memory
from core.text.small_talk import is_small_talk
from core.text.words import terms

_READ_CHARACTERS = 20_000
_DISTILLED = ("fact", "card")
_NAME = re.compile(r"[a-z] (?!I\b)[A-Z]|[\"“]\w")

# The fields of a named tuple are read several times faster than those of the database's rows.
_Row = namedtuple(
    "_Row",
    """id owner audience shared kind text speaker conversation at category key tags importance
    confidence use_count last_used_at superseded_at superseded_by pruned_at pinned beacon_id""",
)


@dataclass(slots=True)
class Entry:
    id: int
    owner: str
    audience: str
    shared: bool
    kind: str
    speaker: str
    conversation: str
    at: float
    terms: bytes
    topics: int
    is_hidden: bool  # pruned, or blank
    is_superseded: bool
    superseded_by: int | None
    beacon_id: int | None
    fades_from: float | None  # when a short-lived memory was last touched
    last_used_at: float
    standing: float  # what speaks for it whatever the question; 0 for a plain message
    asks: bool
    ends_asking: bool
    tells_time: bool
    names: int
    first_person: bool
    is_personal: bool  # it tells of the person
    only_asks: bool  # a question or an order, which tells nothing
    is_small_talk: bool

    @property
    def is_distilled(self) -> bool:
        return self.kind in _DISTILLED


_CHANGED = Prepared(
    lambda _: select_as(_Row, Memory).where(
        col(Memory.owner) == bindparam("owner"), col(Memory.revision) > bindparam("since")
    )
)


def _changed_since(session: Session, owner: str, revision: int) -> list[_Row]:
    return list(map(_Row._make, _CHANGED(session, owner=owner, since=revision).all()))


@lru_cache(maxsize=1000)
def _one_copy(name: str) -> str:
    """The database makes a new string for each row, which would add up in the cache."""
    return name


def _describe(memory: _Row) -> Entry:
    text = memory.text[:_READ_CHARACTERS]
    at = memory.at.timestamp()
    used_at = memory.last_used_at.timestamp() if memory.last_used_at else 0
    fades = memory.category in SHORT_LIVED and not memory.pinned
    first_person = wording.is_personal(text)
    is_personal = first_person or memory.kind in _DISTILLED
    found = terms(" ".join([text, memory.key, *memory.tags]))
    return Entry(
        id=memory.id,
        owner=_one_copy(memory.owner),
        audience=_one_copy(memory.audience),
        shared=memory.shared,
        kind=_one_copy(memory.kind),
        speaker=_one_copy(memory.speaker),
        conversation=_one_copy(memory.conversation),
        at=at,
        terms=pack(found),
        topics=topics_told(found) if is_personal else 0,
        is_hidden=memory.pruned_at is not None or not text.strip(),
        is_superseded=memory.superseded_at is not None,
        superseded_by=memory.superseded_by,
        beacon_id=memory.beacon_id,
        fades_from=max(at, used_at) if fades else None,
        last_used_at=used_at,
        standing=_standing(memory),
        asks="?" in text or "？" in text,
        ends_asking=text.rstrip().endswith(("?", "？")),
        tells_time=mentions_time(text),
        names=len(_NAME.findall(text)),
        first_person=first_person,
        is_personal=is_personal,
        only_asks=memory.kind == "message" and wording.only_asks(text[:2000]),
        is_small_talk=len(text) < 40 and is_small_talk(text),
    )


def _standing(memory: _Row) -> float:
    distilled = memory.kind in _DISTILLED
    # Use counts for little, or whatever was recalled once would crowd out the rest.
    use = min(memory.use_count, 10) / 50
    return float(
        distilled + memory.importance - 0.5 + 2 * (memory.confidence - 1) + memory.pinned / 2 + use
    )


SOURCE = Source(MEMORIES, _changed_since, _describe)
