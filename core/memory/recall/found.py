"""A search's results, and how they are put to the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from core.events import Evidence
from core.llm.tokens import clip, estimate
from core.memory.recall.entries import Entry
from core.search.words import fold, query_terms, sentences, terms
from core.store.memories import Memory

_MAX_TOKENS_EACH = 150
_TOKENS_FOR_DATE = 8
_READ_CHARACTERS = 20_000

OUTDATED_MARKS = _SUPERSEDED, _OVERTAKEN = "(no longer true) ", "(said earlier) "


@dataclass
class Found:
    memory: Memory
    entry: Entry
    score: float  # comparable within one search
    support: float  # how well it matches, on a fixed scale
    covered: float  # the share of the keywords that it holds
    is_relevant: bool
    is_superseded: bool
    is_overtaken: bool = False  # a later statement seems to replace it, but no job has said so


def without_copies(found: Iterable[Found]) -> list[Found]:
    """The first of each group that says the very same."""
    firsts: dict[tuple[str, str], Found] = {}
    for item in found:
        text = " ".join(fold(item.memory.text).split()).rstrip(".!")
        firsts.setdefault((item.memory.speaker, text), item)
    return list(firsts.values())


def without_restated(found: Sequence[Found]) -> list[Found]:
    """Leave out a message or fact when a later fact or card among these holds all its words."""
    words = {item.memory.id: set(terms(item.memory.text[:_READ_CHARACTERS])) for item in found}

    def restates(other: Found, item: Found) -> bool:
        return (
            other.memory.kind in ("fact", "card")
            and not other.is_superseded
            and (other.memory.at, other.memory.id) > (item.memory.at, item.memory.id)
            and words[item.memory.id] <= words[other.memory.id]
        )

    return [item for item in found if not any(restates(other, item) for other in found)]


def as_evidence(found: Iterable[Found], query: str, budget: int, zone: tzinfo) -> list[Evidence]:
    """As many as fit in `budget` tokens, in order."""
    evidence: list[Evidence] = []
    for item in found:
        memory = item.memory
        room = _MAX_TOKENS_EACH if evidence else min(_MAX_TOKENS_EACH, budget * 2 // 3)
        text = _label(item) + _excerpt(memory.text, query, room)
        cost = estimate(text) + _TOKENS_FOR_DATE
        if cost <= budget:
            budget -= cost
            evidence.append(
                Evidence(
                    kind="memory",
                    text=text,
                    source=memory.kind,
                    date=memory.at.astimezone(zone).date().isoformat(),
                    score=round(item.score, 3),
                    ref=memory.ref,
                )
            )
    return evidence


def _label(item: Found) -> str:
    # Two statements of the same day have the same date, so the model must be told which stands.
    status = ""
    if item.is_superseded:
        status = _SUPERSEDED
    elif item.is_overtaken:
        status = _OVERTAKEN
    return f"{status}{item.memory.speaker}: " if item.memory.speaker else status


def _excerpt(text: str, query: str, tokens: int) -> str:
    """A long text from the sentence that best matches the query."""
    if estimate(text) <= tokens:
        return text
    wanted, parts = set(query_terms(query)), sentences(text[:_READ_CHARACTERS]) or [text]
    start = max(range(len(parts)), key=lambda index: len(wanted & set(terms(parts[index]))))
    return clip(("… " if start else "") + " ".join(parts[start:]), tokens)
