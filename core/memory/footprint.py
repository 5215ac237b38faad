"""Everything of a person's that holds something they want forgotten."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import Session, col, select

from core.memory import wording
from core.memory.subject import Phrase, Subject, hints, identifiers, mentions, names_one_of
from core.store import derivations, memories, reminders
from core.store.memories import Memory
from core.store.turns import TurnRecord
from core.text.sentences import rough_sentences


@dataclass
class Footprint:
    refs: set[str] = field(default_factory=set)  # the derivation table leads on from these
    facts: int = 0  # how many of those are facts
    spared: list[Memory] = field(default_factory=list)  # other statements that share a name
    is_in_flight: bool = False  # a turn that holds it has yet to end


def trace(
    session: Session,
    owners: Collection[str],
    subject: Subject,
    chosen: Sequence[Memory],
    asked_at: datetime,
) -> Footprint:
    """Start from the `chosen` memories and those about `subject`, and follow their words.

    A statement goes only if it is surely about the same thing. A question, a reply or a summary
    tells nothing new, so a hint is enough.
    """
    rows = memories.of_owners(session, owners)
    stated = [m for m in rows if m.kind == "fact" or (m.kind == "message" and _states(m))]
    said = [part for memory in chosen for part in rough_sentences(memory.text)]
    found = {memory.id: memory for memory in chosen}
    for memory in stated:
        if (parts := subject.sentences_in(memory)) or subject.is_spread_over(memory):
            found[memory.id] = memory
            said += parts
    sure = identifiers(said)
    likely = sure | hints([*said, *(m.value or m.text for m in found.values())], subject)
    found |= {m.id: m for m in stated if names_one_of(m.text, sure)}
    if subject.phrase and not subject.is_attribute:
        sure.add(subject.phrase)
        likely.add(subject.phrase)

    facts = sum(memory.kind == "fact" for memory in found.values())
    footprint = Footprint(_with_sources(session, found.values()), facts)
    stated_ids = {memory.id for memory in stated}
    for memory in (m for m in rows if m.ref not in footprint.refs and mentions(m.text, likely)):
        if memory.id in stated_ids:
            footprint.spared.append(memory)
        else:
            footprint.refs.add(memory.ref)
    footprint.refs |= {
        r.ref for r in reminders.of_owners(session, owners) if mentions(r.text, sure)
    }
    _add_turns(session, footprint, owners, sure, likely, asked_at)
    return footprint


def _states(message: Memory) -> bool:
    return message.pinned or not wording.only_asks(message.text)


def _with_sources(session: Session, found: Collection[Memory]) -> set[str]:
    """A fact comes from stored messages, and those from the platform's."""
    stored = {m.ref for m in found} | derivations.sources_of(
        session, [m.ref for m in found if m.kind == "fact"]
    )
    messages = memories.by_id(session, memories.ids_in(stored)).values()
    return stored | derivations.sources_of(
        session, [m.ref for m in messages if m.kind == "message"]
    )


def _add_turns(
    session: Session,
    footprint: Footprint,
    owners: Collection[str],
    sure: set[Phrase],
    likely: set[Phrase],
    asked_at: datetime,
) -> None:
    kept = {memory.external_id for memory in footprint.spared}
    rows = select(TurnRecord).where(
        col(TurnRecord.identity).in_(owners), TurnRecord.created_at < asked_at
    )
    for turn in session.exec(rows):
        if not mentions(f"{turn.question}\n{turn.answer}", likely):
            continue
        footprint.refs.add(turn.ref)
        if turn.status == "running":
            footprint.is_in_flight = True  # erasing its message would leave it unanswered
        elif mentions(turn.question, sure) and turn.message_ref not in kept:
            footprint.refs.add(turn.message_ref)  # so it is not read back from its thread
