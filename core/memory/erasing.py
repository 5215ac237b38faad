"""Carrying out an erasure plan: its words are cut from messages, and its rows are erased."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import Session

from core.memory import elsewhere, wording
from core.memory.clauses import without
from core.memory.erasure_plan import ErasurePlan, Item, Statements, turns_of
from core.memory.subject import given_names, identifiers, mentions
from core.store import conversations, dashboard, derivations, memories, reminders
from core.store.erasure import Redaction
from core.store.memories import DIGESTS, Memory
from core.text.erased_words import ErasedWords, terms_of
from core.work.erasure import Erasure

_CUT_IN_PLACE = ("message", "turn", "attachment", "")


@dataclass
class Forgotten:
    rewritten: list[int] = field(default_factory=list)  # memories that need a new embedding
    exchanges: int = 0  # that lost some or all of their text
    records: int = 0
    is_in_flight: bool = False  # a turn that held it has yet to end


def erase_planned(
    session: Session,
    erasure: Erasure,
    owners: Collection[str],
    plan: ErasurePlan,
    items: Sequence[Item],
    now: datetime,
    request_turns: Collection[str] = (),
) -> Forgotten:
    """`items` are those of the plan that go. `request_turns` showed them, and go too."""
    derivations.lock(session)
    known = Statements(session, owners)
    cut = _Cut(session, known, plan, items)
    cut.from_memories()
    cut.from_files(owners)
    in_flight = cut.from_turns(owners, now)
    spared = {one.ref for one in reminders.of_owners(session, owners)} - cut.erased
    digests = [ref for ref in cut.erased if (m := known.by_ref.get(ref)) and m.kind in DIGESTS]
    repeated = memories.ids_in(derivations.sources_of(session, digests))
    redaction = Redaction(cut.words, cut.rewritten, cut.holders, spared)
    done = erasure.apply(session, {*cut.erased, *request_turns}, redaction)
    memories.set_awaits_digest(session, repeated, False)  # or consolidation would write it again
    touched = (done.refs | done.rewritten) - set(request_turns)
    return Forgotten(
        rewritten=memories.ids_in(done.rewritten),
        exchanges=sum(ref.startswith("turn:") for ref in touched),
        records=len(touched),
        is_in_flight=in_flight,
    )


class _Cut:
    def __init__(
        self, session: Session, known: Statements, plan: ErasurePlan, items: Sequence[Item]
    ) -> None:
        self.session, self.known, self.plan = session, known, plan
        kinds = {item.ref: _kind(item, known) for item in items}
        self.erased = {ref for ref, kind in kinds.items() if kind not in _CUT_IN_PLACE}
        self.rewritten: set[str] = set()
        self.holders: set[str] = set()
        self.named = {(item.ref, item.text) for item in items}
        # A card's words are its facts', and a reminder was only tied to the thing by a name.
        self.texts = {i.text for i in items if kinds[i.ref] in ("message", "turn", "fact")}
        # The sentence of a fact from the same message may tell both, so its value stands for it.
        siblings = {f.ref: f.value for ref in kinds for f in known.facts_from.get(ref, ())}
        others = (item for item in known.all if (item.ref, item.text) not in self.named)
        staying = [siblings.get(item.ref, item.text) for item in others]
        self.staying = set(staying)
        kept = list(map(terms_of, staying))
        phrases = identifiers(self.texts) | {frozenset(plan.phrase)} - {frozenset()}
        self.sure = {one for one in phrases if not any(one <= other for other in kept)}
        self.names = {terms_of(name): name for name in given_names(self.texts) if name.istitle()}
        self.names.pop(frozenset(plan.phrase), None)
        values = [*map(frozenset, plan.values), *self.sure]
        self.words = ErasedWords.of(self.texts, values, kept)
        self.kept = kept
        stated = (terms_of(text) for text in self.texts if not wording.only_asks(text))
        self.restated = {one for one in stated if len(one) > 1 and not any(one <= k for k in kept)}

    def from_memories(self) -> None:
        for message in self.known.messages:
            rest = without(message.text, self._unwanted_in(message.ref))
            if rest == message.text:
                continue
            for fact in self.known.facts_from[message.ref]:
                self._from_fact(fact, message, rest)
            self._replace(message, rest)
            self.rewritten |= derivations.sources_of(self.session, [message.ref])

    def from_files(self, owners: Collection[str]) -> None:
        refs = {ref for ref, _ in self.named if derivations.kind_of(ref) == "attachment"}
        for file in conversations.sent_by(self.session, owners) if refs else ():
            if file.ref not in refs:
                continue
            if file.ref in self.erased:
                going = elsewhere.text_of(file)
                dashboard.drop_upload(self.session, file.turn_id, file.position)
            else:
                going = [text for ref, text in self.named if ref == file.ref]
                elsewhere.cut_from_file(self.session, file, set(going))
            self.words = ErasedWords.union([self.words, ErasedWords.of(going, kept=self.kept)])
            # A trace of the first format knows a file only by the turn that brought it.
            self.rewritten |= {file.ref, f"turn:{file.turn_id}"}
            self.holders.add(f"turn:{file.turn_id}")

    def from_turns(self, owners: Collection[str], now: datetime) -> bool:
        """Whether one of them is still running."""
        in_flight = False
        stored = {memory.external_id: memory.ref for memory in self.known.messages}
        for turn in turns_of(self.session, owners, now):
            is_unwanted = self._unwanted_in(turn.ref, stored.get(turn.message_ref, ""))
            rest = without(turn.question, is_unwanted)
            if rest == turn.question:
                if mentions(turn.answer, self.sure):
                    self.holders.add(turn.ref)
            elif turn.status == "running":
                in_flight = True
                self.erased.add(turn.ref)  # but not its message, or it would go unanswered
            else:
                turn.question = rest
                self.rewritten |= {turn.message_ref, turn.ref}
                self.erased |= set() if rest else {turn.ref}
        self.session.flush()
        return in_flight

    def _unwanted_in(self, *refs: str) -> Callable[[str], bool]:
        """Another statement stays unless it was named. A question goes if it repeats the thing."""

        def is_unwanted(part: str) -> bool:
            if any((ref, part) in self.named for ref in refs):
                return True
            return part not in self.staying and (part in self.texts or self._repeats(part))

        return is_unwanted

    def _repeats(self, part: str) -> bool:
        held = terms_of(part)
        # A dog called Biscuit is not in a question about biscuits.
        return any(
            phrase <= held and re.search(re.escape(self.names.get(phrase, "")), part)
            for phrase in self.sure | self.restated
        )

    def _from_fact(self, fact: Memory, message: Memory, rest: str) -> None:
        is_unlisted = fact.id > self.plan.newest_id
        if fact.ref in self.erased or (is_unlisted and not wording.is_backed(fact.value, rest)):
            self.erased.add(fact.ref)
            return
        if not rest:
            derivations.move_source(self.session, fact.ref, message.ref)
        own = terms_of(fact.value)
        text = without(fact.text, lambda part: self._tells_more(part, own))
        if text != fact.text:
            plain = f"My {fact.key.replace('_', ' ')}: {fact.value}"
            self._replace(fact, text if wording.is_backed(fact.value, text) else plain)

    def _tells_more(self, part: str, own: frozenset[str]) -> bool:
        """Whether a sentence of a fact that stays also states the one that goes."""
        held = terms_of(part)
        values = (frozenset(value) for value in self.plan.values if value)
        return part in self.texts or any(one <= held and not one <= own for one in values)

    def _replace(self, memory: Memory, text: str) -> None:
        if text:
            memories.rewrite(self.session, memory, text)
        (self.rewritten if text else self.erased).add(memory.ref)


def _kind(item: Item, known: Statements) -> str:
    """Empty for a memory that has gone since it was listed."""
    if item.is_whole_file:
        return "file"
    if item.ref.startswith("message:"):
        return "indexed message"
    if not item.ref.startswith("memory:"):
        return derivations.kind_of(item.ref)
    return known.by_ref[item.ref].kind if item.ref in known.by_ref else ""
