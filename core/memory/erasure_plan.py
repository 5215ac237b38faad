"""What a request to forget would take: the things that it names, and what is tied to them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from pydantic import BaseModel
from sqlmodel import Session, col, select

from core.memory import elsewhere, wording
from core.memory.clauses import clauses, clauses_of
from core.memory.subject import Phrase, Subject, identifiers, mentions, names_one_of
from core.store import conversations, derivations, memories, reminders
from core.store.memories import DIGESTS, Memory
from core.store.turns import TurnRecord
from core.text.erased_words import ErasedWords, terms_of
from core.text.sentences import rough_sentences

_A_FILE = terms_of("file attachment attached uploaded sent document")


class Item(BaseModel, frozen=True):
    ref: str  # of a memory, reminder, turn, attachment, indexed message or team note
    text: str  # of a message, only the clause that goes
    is_copy: bool = False  # another item says the same, so a list leaves this one out
    is_whole_file: bool = False  # the text is then its name


class ErasurePlan(BaseModel):
    named: list[Item] = []
    learned: list[Item] = []  # facts from a named message, which can't stay without it
    related: list[Item] = []  # other statements, reminders and files that hold its name or number
    phrase: list[str] = []  # the terms by which the request named the thing itself
    values: list[list[str]] = []  # terms that give it away in a reply
    newest_id: int = 0  # facts learned after this one could not be listed
    is_clear: bool = True  # it can mean nothing else

    @property
    def needs_consent(self) -> bool:
        return bool(self.learned or self.related or (self.named and not self.is_clear))


class Statements:
    """One person's memories, with the messages that each fact came from."""

    def __init__(self, session: Session, owners: Collection[str]) -> None:
        self.by_ref = {memory.ref: memory for memory in memories.of_owners(session, owners)}
        self.facts = [m for m in self.by_ref.values() if m.kind == "fact"]
        self.messages = [m for m in self.by_ref.values() if m.kind == "message"]
        self.facts_from: dict[str, list[Memory]] = defaultdict(list)
        self.sources_of: dict[str, list[Memory]] = defaultdict(list)
        for source, child in derivations.edges_from(session, [m.ref for m in self.messages]):
            if (fact := self.by_ref.get(child)) and fact.kind == "fact":
                self.facts_from[source].append(fact)
                self.sources_of[child].append(self.by_ref[source])
        told = (Item(ref=m.ref, text=part) for m in self.messages for part in _stated_in(m))
        self.all = [*(Item(ref=fact.ref, text=fact.text) for fact in self.facts), *told]

    def with_origins(self, items: Iterable[Item]) -> list[Item]:
        """Each fact brings the clause that it came from, which then only repeats it."""
        found = {(item.ref, item.text): item for item in items}
        for ref, _ in list(found):
            for message in self.sources_of.get(ref, ()):
                for part in _behind(self.by_ref[ref], message):
                    found[message.ref, part] = Item(ref=message.ref, text=part, is_copy=True)
        return list(found.values())

    def learned_from(self, items: Sequence[Item]) -> list[Item]:
        """The facts that rest on a clause among these which no fact among them stands for."""
        facts = {
            fact.ref: Item(ref=fact.ref, text=fact.text)
            for item in items
            for fact in self.facts_from.get(item.ref, ())
            if not item.is_copy and item.text in _behind(fact, self.by_ref[item.ref])
        }
        return [item for item in facts.values() if item not in items]

    def repeats_of(self, items: Sequence[Item]) -> list[Item]:
        """The same thing, said again. What was replaced is no reason to take its correction."""
        current = [(item, m) for item in items if (m := self.by_ref[item.ref]).is_current]
        said = {_gist(item.text, m.speaker) for item, m in current}
        values = {(m.key, _gist(m.value), wording.is_negated(m.text)) for _, m in current if m.key}

        def is_repeat(item: Item, memory: Memory) -> bool:
            as_fact = (memory.key, _gist(memory.value), wording.is_negated(memory.text))
            if memory.key and values:  # two facts may share a sentence
                return as_fact in values
            return _gist(item.text, memory.speaker) in said

        taken = {(item.ref, item.text) for item in items}
        return [
            Item(ref=item.ref, text=item.text, is_copy=True)
            for item in self.all
            if (item.ref, item.text) not in taken and is_repeat(item, self.by_ref[item.ref])
        ]


def of_memory(session: Session, owners: Collection[str], memory_id: int) -> ErasurePlan:
    known = Statements(session, owners)
    if (memory := known.by_ref.get(f"memory:{memory_id}")) is None:
        return ErasurePlan()
    if memory.kind in (*DIGESTS, "episode"):
        return ErasurePlan(named=[Item(ref=memory.ref, text=memory.text)])
    parts = clauses(memory.text) if memory.kind == "message" else [memory.text]
    return _widened(session, owners, known, [Item(ref=memory.ref, text=part) for part in parts])


def of_subject(
    session: Session, owners: Collection[str], subject: Subject, asked_at: datetime
) -> ErasurePlan:
    known = Statements(session, owners)
    facts = [fact for fact in known.facts if subject.sentences_in(fact)]
    # Of facts that share a sentence, the one whose value was named is meant.
    meant = {fact.text: fact for fact in facts if subject.is_in(f"{fact.key}: {fact.value}")}
    named = [Item(ref=f.ref, text=f.text) for f in facts if meant.get(f.text, f).key == f.key]
    for message in known.messages:
        stated = _stated_in(message)
        about = [part for part in _about(subject, message) if part in stated]
        named += [Item(ref=message.ref, text=part) for part in about]
    is_scattered = not named
    if is_scattered:
        named = _scattered(known, subject)
    phrase = sorted(subject.phrase) if subject.names_the_thing else []
    plan = _widened(session, owners, known, named, phrase)
    stored: list[Item] = []
    if not named and not subject.is_attribute:
        plan.named = _exchanges_about(session, owners, known, subject, asked_at)
        plan.phrase = sorted(subject.phrase)
        stored = _mentions(session, owners, {subject.phrase})
        plan.named += stored
        if plan.named:
            plan.related = _reminders_holding(session, owners, [], {subject.phrase})
    listed = [item for item in plan.named if not item.is_copy]
    texts = [item.text for item in listed]
    is_one_thing = len(listed) == 1 or subject.is_attribute or subject.is_a_name_in(texts)
    is_plain = not is_scattered or bool(phrase and not named)
    plan.is_clear = is_one_thing and is_plain and not stored
    rests = (subject.rest_of(item.text) for item in listed if item.ref in known.by_ref)
    plan.values += [sorted(rest) for rest in rests]
    if named and all(map(subject.is_a_value_in, texts)):
        plan.values.append(sorted(subject.phrase))
    return plan


def of_files_named(session: Session, owners: Collection[str], request: str) -> ErasurePlan:
    sent = (one for one in conversations.sent_by(session, owners) if _is_file(request, one.name))
    named = [Item(ref=one.ref, text=one.name, is_whole_file=True) for one in sent]
    return ErasurePlan(named=named, is_clear=len(named) == 1)


def of_last_exchange(session: Session, owners: Collection[str], turn: TurnRecord) -> ErasurePlan:
    stored = memories.by_external_id(session, turn.identity, [turn.message_ref])
    for memory in stored.values():
        return of_memory(session, owners, memory.id)
    return ErasurePlan(named=[Item(ref=turn.ref, text=part) for part in clauses(turn.question)])


def turns_of(session: Session, owners: Collection[str], before: datetime) -> Sequence[TurnRecord]:
    """Those that still have their text, oldest first."""
    rows = select(TurnRecord).where(
        col(TurnRecord.identity).in_(owners),
        TurnRecord.created_at <= before,
        ~col(TurnRecord.erased),
    )
    return session.exec(rows.order_by(col(TurnRecord.created_at), col(TurnRecord.work_id))).all()


def _widened(
    session: Session,
    owners: Collection[str],
    known: Statements,
    chosen: list[Item],
    phrase: Sequence[str] = (),
) -> ErasurePlan:
    named = known.with_origins(chosen)
    learned = known.learned_from(named)
    if len(learned) == 1:  # the same thing in other words
        named, learned = known.with_origins([*named, *learned]), []
    named = known.with_origins([*named, *known.repeats_of(named)])
    going = [*named, *learned]
    rows = [known.by_ref[item.ref] for item in going]
    sure = identifiers(item.text for item in going) | ({frozenset(phrase)} if phrase else set())
    taken = {(item.ref, item.text) for item in going}
    others = [i for i in known.all if (i.ref, i.text) not in taken and names_one_of(i.text, sure)]
    related = [i for i in known.with_origins(others) if (i.ref, i.text) not in taken]
    related += _reminders_holding(session, owners, going, sure)
    related += _mentions(session, owners, sure) if going else []
    # Deleting what is no longer true leaves all that is.
    is_current = any(row.is_current for row in rows) or bool(phrase)
    return ErasurePlan(
        named=_each_once(named),
        learned=learned,
        related=_each_once(related) if is_current and going else [],
        phrase=list(phrase),
        values=[sorted(terms_of(row.value)) for row in rows if row.value],
        newest_id=max((memory.id for memory in known.by_ref.values()), default=0),
    )


def _mentions(session: Session, owners: Collection[str], phrases: set[Phrase]) -> list[Item]:
    found = elsewhere.mentions_of(session, owners, phrases)
    return [Item(ref=one.ref, text=one.text) for one in found]


def _is_file(request: str, name: str) -> bool:
    """Whether the request names the file itself, and nothing in it."""
    before, found, after = request.casefold().partition(name.casefold())
    return bool(found) and "." in name and Subject.of(before + after).wanted <= _A_FILE


def _each_once(items: Iterable[Item]) -> list[Item]:
    seen, marked = set(), []
    for item in items:
        marked.append(item.model_copy(update={"is_copy": item.is_copy or item.text in seen}))
        seen |= set() if item.is_copy else {item.text}
    return marked


def _reminders_holding(
    session: Session, owners: Collection[str], going: Sequence[Item], sure: set[frozenset[str]]
) -> list[Item]:
    words = ErasedWords.of(item.text for item in going)

    def holds_it(reminder: reminders.Reminder) -> bool:
        was_worded_by_model = len(derivations.sources_of(session, [reminder.ref])) > 1
        has_a_name = was_worded_by_model and words.mask_names(reminder.text) != reminder.text
        return has_a_name or mentions(reminder.text, sure)

    held = filter(holds_it, reminders.of_owners(session, owners))
    return [Item(ref=reminder.ref, text=reminder.text) for reminder in held]


def _exchanges_about(
    session: Session,
    owners: Collection[str],
    known: Statements,
    subject: Subject,
    asked_at: datetime,
) -> list[Item]:
    """Nothing was stated about it, but it may have been asked about."""
    texts = [(memory.ref, memory.text) for memory in known.messages]
    for turn in turns_of(session, owners, asked_at):
        if turn.created_at < asked_at and not wording.what_to_forget(turn.question):
            is_asked = mentions(turn.question, [subject.phrase])
            texts.append((turn.ref, turn.question if is_asked else turn.answer))
    return _each_once(
        Item(ref=ref, text=part)
        for ref, text in texts
        for part in clauses(text)
        if mentions(part, [subject.phrase])
    )


def _about(subject: Subject, message: Memory) -> list[str]:
    """The clauses about the subject; all of a sentence if no one clause has its words."""
    found = []
    for sentence in subject.sentences_in(message):
        parts = clauses_of(sentence)
        found += [part for part in parts if subject.is_in(part)] or parts
    return found


def _scattered(known: Statements, subject: Subject) -> list[Item]:
    """Of messages that have all the words, though no one sentence does."""
    return [
        Item(ref=message.ref, text=part)
        for message in known.messages
        if subject.is_spread_over(message)
        for part in _stated_in(message)
        if terms_of(part) & subject.phrase
    ]


def _stated_in(message: Memory) -> list[str]:
    sentences = rough_sentences(message.text)
    told = (one for one in sentences if message.pinned or not wording.only_asks(one))
    return [part for sentence in told for part in clauses_of(sentence)]


def _behind(fact: Memory, message: Memory) -> list[str]:
    """The clauses that state a fact: of those with its value, the ones closest to its words."""
    parts, words = clauses(message.text), terms_of(fact.text)
    backing = [part for part in parts if wording.is_backed(fact.value, part)]
    if not backing:  # the value runs over several clauses, or they were erased already
        return [part for part in parts if wording.is_backed(part, fact.value, 0.5)]
    best = max(len(words & terms_of(part)) for part in backing)
    return [part for part in backing if len(words & terms_of(part)) == best]


def _gist(text: str, speaker: str = "") -> tuple[frozenset[str] | str, bool, str]:
    return terms_of(text) or text, wording.is_negated(text), speaker
