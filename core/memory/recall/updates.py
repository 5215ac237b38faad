"""Puts a newer statement ahead of the one that it seems to replace.

Extraction settles this for good, but it runs later, and "Where do I live?" may come right after
"I have moved to Ghent".
"""

import re
from collections.abc import Sequence

from core.memory.recall.found import Found
from core.memory.recall.question import Question
from core.search.embeddings import Embedder, from_bytes

_CHANGE = re.compile(
    r"\b(?:now|nowadays|these days|no longer|any ?more|moved|relocated|switched|changed|quit"
    r"|left|sold|stopped|gave up|joined|started|new|actually|instead|correction|update|became"
    r"|promoted|replaced|renamed|rescheduled|postponed|broke up|divorced)\b",
    re.IGNORECASE,
)
_CONTENDERS = 3  # only the best few can mislead
_RESTATED = 0.6  # this close, two statements are about the same thing
_CHANGED = 0.25  # and this close, when the later one speaks of a change
_SHARE_OF_CLOSENESS = 0.45  # the later one must bear on the question too
_LEAD = 0.01


def prefer_newer(found: Sequence[Found], question: Question, embedder: Embedder) -> list[Found]:
    """`found` is ranked; so is the result."""
    if not question.is_about_now:
        return list(found)
    statements = [item for item in found if not item.memory.text.rstrip().endswith(("?", "？"))]
    for older in statements[:_CONTENDERS]:
        later = [item for item in statements if _replaces(item, older, embedder)]
        while later:
            newer = max(later, key=lambda item: item.score)
            newer.score = max(newer.score, older.score + _LEAD)
            newer.is_relevant |= older.is_relevant
            older.is_overtaken = True
            older, later = newer, [item for item in later if _is_later(item, newer)]
    return sorted(found, key=lambda item: -item.score)


def _is_later(item: Found, other: Found) -> bool:
    return (item.memory.at, item.memory.id) > (other.memory.at, other.memory.id)


def _replaces(newer: Found, older: Found, embedder: Embedder) -> bool:
    new, old = newer.memory, older.memory
    # A fact is stored after its message, and is no news.
    is_news = new.at > old.at or (new.kind == old.kind and _is_later(newer, older))
    if not is_news or new.kind == "summary" or new.speaker != old.speaker:
        return False
    if newer.closeness < _SHARE_OF_CLOSENESS * older.closeness:
        return False
    if not (new.embedding and old.embedding) or new.embedding_model != old.embedding_model:
        return False
    one, other = from_bytes([new.embedding, old.embedding])
    needed = _CHANGED if _CHANGE.search(new.text) else _RESTATED
    return embedder.closeness(float(one @ other)) >= needed
