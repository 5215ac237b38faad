"""A search's results, and how they are put to the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property

from core.llm.tokens import clip, estimate, fair_share
from core.memory import wording
from core.memory.recall.entries import Entry
from core.search.embeddings import Vectors, from_bytes
from core.store.memories import Memory
from core.text.sentences import rough_sentences
from core.text.words import fold, query_terms, terms
from core.types.events import Evidence

_EXCERPT_TOKENS = 150  # when room is short, fewer memories are better than shorter ones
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

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.memory.text[:_READ_CHARACTERS]))

    @cached_property
    def vector(self) -> Vectors | None:
        return from_bytes([self.memory.embedding])[0] if self.memory.embedding else None

    @cached_property
    def tells_of_change(self) -> bool:
        return wording.tells_of_change(self.memory.text)


def without_copies(found: Iterable[Found]) -> list[Found]:
    """The first of each group that says the very same."""
    firsts: dict[tuple[str, str], Found] = {}
    for item in found:
        text = " ".join(fold(item.memory.text).split()).rstrip(".!")
        firsts.setdefault((item.memory.speaker, text), item)
    return list(firsts.values())


def without_restated(found: Sequence[Found]) -> list[Found]:
    """Leave out a message or fact when a later fact or card among these holds all its words."""
    facts = [item for item in found if item.entry.is_distilled and not item.is_superseded]

    def restates(fact: Found, item: Found) -> bool:
        is_later = (fact.entry.at, fact.entry.id) > (item.entry.at, item.entry.id)
        return is_later and item.terms <= fact.terms

    return [item for item in found if not any(restates(fact, item) for fact in facts)]


def as_evidence(found: Sequence[Found], query: str, budget: int, zone: tzinfo) -> list[Evidence]:
    """As many as fit in `budget` tokens, in order. Long ones share what the short ones leave."""
    labels = sum(estimate(_label(item)) + _TOKENS_FOR_DATE + 1 for item in found)  # 1 to round
    share = fair_share([estimate(item.memory.text) for item in found], budget - labels)
    evidence: list[Evidence] = []
    for item in found:
        memory = item.memory
        least = _EXCERPT_TOKENS if evidence else min(_EXCERPT_TOKENS, budget * 2 // 3)
        text = _label(item) + _excerpt(memory.text, query, max(share, least))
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
    wanted, parts = set(query_terms(query)), rough_sentences(text[:_READ_CHARACTERS]) or [text]
    start = max(range(len(parts)), key=lambda index: len(wanted & set(terms(parts[index]))))
    return clip(("… " if start else "") + " ".join(parts[start:]), tokens)
