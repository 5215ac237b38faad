"""Fitting new facts among the known: each is added, strengthens its twin, or replaces another."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session

from core.memory import wording
from core.memory.background import Group, vectors_of
from core.memory.changes import derive, supersede
from core.store import derivations, memories, people
from core.store.memories import SHORT_LIVED, Memory
from core.text.words import terms, words

_RESTATES = 0.85
_STEP = 0.05


@dataclass(frozen=True)
class Lesson:
    fact: Memory
    source: Memory
    only_one: bool  # its key holds one value at a time


def learn(session: Session, group: Group, lessons: Sequence[Lesson]) -> None:
    # Its owner may have pinned, shared, corrected or cut a message while the model read it.
    sources = memories.by_id(session, [lesson.source.id for lesson in lessons])
    known = memories.current(session, group.owner, group.audience, "fact") if lessons else []
    for lesson in lessons:
        source = sources[lesson.source.id]
        is_unchanged = source.text == lesson.source.text or _still_backs(source, lesson.fact)
        if source.is_current and source.owner == group.owner and is_unchanged:
            lesson.fact.pinned, lesson.fact.shared = source.pinned, source.shared
            if fact := _add_or_strengthen(session, group, known, lesson.fact, source):
                _settle_rivals(session, group, fact, lesson)
    for source_id in sources:
        kinds = {lesson.fact.category for lesson in lessons if lesson.source.id == source_id}
        if kinds <= set(SHORT_LIVED):
            # The message fades with its facts, or it would stand in for them for ever.
            memories.change(session, [source_id], {"category": kinds.pop()})


def _add_or_strengthen(
    session: Session, group: Group, known: list[Memory], fact: Memory, source: Memory
) -> Memory | None:
    twin = next((old for old in known if old.is_current and _are_twins(group, old, fact)), None)
    if twin is None:
        if not derive(session, fact, [source.ref]):
            return None
        known.append(fact)
        group.trail.note(session, "fact_added", fact, fact)
        return fact
    if source.ref not in derivations.sources_of(session, [twin.ref]):
        derivations.link(session, twin.ref, [source.ref])
        twin.confidence = min(1.0, max(twin.confidence, fact.confidence) + _STEP)
        twin.importance = min(1.0, twin.importance + _STEP)
        twin.last_used_at = max(twin.touched_at, fact.at)
        twin.pinned |= fact.pinned
        memories.save(session, [twin])
        group.trail.note(session, "fact_strengthened", twin, twin)
    return twin


def _are_twins(group: Group, old: Memory, new: Memory) -> bool:
    if not _same_value(old, new):
        return False
    if old.key == new.key or len(pair := group.embedded([old, new])) < 2:
        return old.key == new.key
    return bool(group.closeness(*vectors_of(pair)) >= _RESTATES)


def _still_backs(source: Memory, fact: Memory) -> bool:
    return wording.is_backed(f"{fact.value} {fact.text}", source.text)


def _same_value(one: Memory, other: Memory) -> bool:
    """Porto is the same place as "Porto, Portugal", and not living there is another matter."""
    first, second = (set(terms(fact.value) or words(fact.value)) for fact in (one, other))
    agree = wording.is_negated(one.text) == wording.is_negated(other.text)
    return agree and (first <= second or second <= first)


def _settle_rivals(session: Session, group: Group, fact: Memory, lesson: Lesson) -> None:
    """Across audiences too: no model is involved, and recall ignores a hidden successor."""
    owners = {group.owner, *(one.id for one in people.linked_identities(session, group.owner))}
    own_sources = derivations.sources_of(session, [fact.ref])
    for rival in memories.facts_by_key(session, owners, fact.key):
        if not (rival.is_current and _contradicts(rival, fact, lesson.only_one)):
            continue
        if derivations.sources_of(session, [rival.ref]) & own_sources:
            continue  # said in one breath, so both hold
        old, new = (rival, fact) if rival.at <= lesson.source.at else (fact, rival)
        supersede(session, old, new, group.trail.now)
        quoted = (old, new) if old.audience == new.audience else (old,)
        group.trail.note(session, "superseded", old, *quoted)
        if old is fact:
            return


def _contradicts(rival: Memory, fact: Memory, only_one: bool) -> bool:
    if rival.key != fact.key or _same_value(rival, fact):
        return False
    denials = wording.is_negated(rival.text) + wording.is_negated(fact.text)
    if denials:  # "I don't live in Porto" ends Porto, and says nothing of Ghent
        return denials == 1 and wording.is_backed(rival.value, fact.text)
    return only_one
