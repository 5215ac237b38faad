"""Tells a statement from a later one that seems to replace it.

Extraction settles this for good, but it runs later, and "Where do I live?" may come right after
"I have moved to Ghent".
"""

from collections.abc import Sequence

from core.memory.recall.found import Found
from core.memory.recall.question import Question
from core.memory.recall.topics import HOME_AND_JOB
from core.search.embeddings import Embedder

_CONTENDERS = 3  # only the best few can mislead
# How close two statements must be to be about the same thing.
_RESTATED = 0.65
_REVISED = 0.48  # when the later one speaks of a change
_RIVALS = 0.35  # when each answers the question about as well
_CHANGED = 0.25  # when it speaks of a change, and the question or a topic ties the two
SOME_SUPPORT = 0.15  # with less, a later statement has nothing to do with the question
_MAX_COMPARED = 30
_OVERTAKEN_PENALTY = 2
_LEAD = 0.01


def prefer_current(found: Sequence[Found], question: Question, embedder: Embedder) -> list[Found]:
    """Put the newer statement ahead, or the older if the question is about how things were."""
    if not (question.is_about_now or question.is_about_before):
        return list(found)
    statements = [item for item in found if not item.entry.only_asks]
    for older in [item for item in statements if item.is_relevant][:_CONTENDERS]:
        later = [item for item in statements if _may_replace(item, older, question, embedder)]
        while later:
            newer = max(later, key=lambda item: item.score)
            ahead, behind = (older, newer) if question.is_about_before else (newer, older)
            ahead.score = max(ahead.score, behind.score + _LEAD)
            newer.is_relevant = True
            older.is_overtaken = any(_overtakes(one, older, embedder) for one in later)
            older, later = newer, [x for x in later if _may_replace(x, newer, question, embedder)]
    return sorted(found, key=lambda item: -item.score)


def overtaken_last(found: Sequence[Found], embedder: Embedder) -> list[Found]:
    """Mark the statements that later ones replace, when no question picks a topic."""
    for older in found:
        older.is_overtaken = any(
            _is_news(newer, older) and _overtakes(newer, older, embedder)
            for newer in found[:_MAX_COMPARED]
        )
        older.score -= _OVERTAKEN_PENALTY * older.is_overtaken
    return sorted(found, key=lambda item: -item.score)


def _overtakes(newer: Found, older: Found, embedder: Embedder) -> bool:
    """Stricter than leading it, since both may hold: a new sport does not end a bad knee."""
    needed = _RESTATED
    if newer.tells_of_change:
        needed = _CHANGED if newer.entry.topics & older.entry.topics & HOME_AND_JOB else _REVISED
    return _closeness(newer, older, embedder) >= needed


def _may_replace(newer: Found, older: Found, question: Question, embedder: Embedder) -> bool:
    if not _is_news(newer, older):
        return False
    topic = older.entry.topics & question.topics
    if topic and not newer.entry.is_personal:
        return False
    if newer.tells_of_change and newer.entry.topics & topic:
        return newer.support >= SOME_SUPPORT
    # It holds a part of the question only: it is about Ben's number, when Ada's was asked for.
    if 0 < newer.covered < older.covered - _LEAD:
        return False
    share, closeness = newer.support / max(older.support, 0.01), _closeness(newer, older, embedder)
    if newer.tells_of_change:
        return share >= 0.3 and closeness >= _CHANGED
    return share >= 0.85 and closeness >= _RIVALS


def _is_news(newer: Found, older: Found) -> bool:
    new, old = newer.entry, older.entry
    # A fact is stored after its message and has the same time, and a summary only repeats.
    later = new.at > old.at or (new.at == old.at and new.kind == old.kind and new.id > old.id)
    return later and new.kind != "summary" and new.speaker == old.speaker


def _closeness(one: Found, other: Found, embedder: Embedder) -> float:
    models = {one.memory.embedding_model, other.memory.embedding_model}
    if one.vector is None or other.vector is None or models != {embedder.name}:
        return 0
    return embedder.closeness(float(one.vector @ other.vector))
