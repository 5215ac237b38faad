"""Erasing rows, and their words wherever they were copied, and nothing else.

Erasure follows the derivation table outward. A row of a kind in `_REDACTORS` decides for itself
what it loses. Any other row is a copy or can be made again, so it is erased with its source.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from sqlmodel import Session, col, select

from core.base.batching import sql_batches
from core.store import derivations
from core.store.derivations import Eraser, kind_of
from core.store.erasure import redactors, traces
from core.store.erasure.loss import Fate, Loss, Outcome
from core.store.erasure.texts import words_of
from core.store.turns import TurnRecord
from core.store.work import Work
from core.text.erased_words import NO_WORDS, ErasedWords

_REDACTORS: dict[str, Callable[[Session, str, Loss], Outcome]] = {
    "turn": traces.redact_turn,
    "memory": redactors.redact_memory,
    **dict.fromkeys(("attachment", "copy", "document", "note"), redactors.redact_file),
    "reminder": redactors.redact_reminder,
    "case": redactors.redact_case,
    "replay": redactors.redact_replay,
}
_COPY_A_TRACE = ("case", "replay")


@dataclass(frozen=True)
class Redaction:
    """Words that the caller has taken out of some rows, which stay."""

    words: ErasedWords  # all that is to be forgotten, in place of the erased rows' whole text
    rewritten: Collection[str] = ()
    holders: Collection[str] = ()  # rows that hold the words, though no link says so
    spared: Collection[str] = ()  # rows that stay as they are


@dataclass
class Erased:
    refs: set[str] = field(default_factory=set)
    rewritten: set[str] = field(default_factory=set)


def erase(
    session: Session,
    refs: Collection[str],
    erasers: Mapping[str, Eraser],
    redaction: Redaction | None = None,
) -> Erased:
    derivations.lock(session)
    walk = _Walk(session, redaction)
    told = walk.tell_children(
        dict.fromkeys(refs, NO_WORDS), dict.fromkeys(walk.rewritten, NO_WORDS)
    )
    for ref in redaction.holders if redaction else ():
        told[ref].append(Loss(words=walk.named))
    return walk.finish(told, erasers)


def erase_old_text(
    session: Session,
    message_ref: str,
    erasers: Mapping[str, Eraser],
    outlive_edits: Collection[str],
    spared: Collection[str],
) -> Erased:
    """As if an edited message were deleted, though things may come from it again."""
    derivations.lock(session)
    walk = _Walk(session, None)
    told = walk.tell_children({message_ref: NO_WORDS}, {})
    walk.erased.clear()
    kept = {ref for ref in told if kind_of(ref) in outlive_edits or ref in spared}
    return walk.finish({ref: told[ref] for ref in told.keys() - kept}, erasers)


def redact(session: Session, ref: str, loss: Loss, erasers: Mapping[str, Eraser]) -> Erased:
    """For a row that is stored after a source of it was erased."""
    return _Walk(session, None).finish({ref: [loss]}, erasers)


def redact_readers(
    session: Session, turns: Collection[str], documents: set[str], erasers: Mapping[str, Eraser]
) -> Erased:
    """What erasing the documents would do to these turns, which then no longer derive from them."""
    derivations.lock(session)
    told = defaultdict(list)
    for source, turn in derivations.edges_to(session, turns):
        if source in documents:
            told[turn].append(Loss(frozenset([source]), unread=frozenset([source])))
            derivations.drop_edge(session, source, turn)
    return _Walk(session, None).finish(told, erasers)


class _Walk:
    def __init__(self, session: Session, redaction: Redaction | None) -> None:
        self.session = session
        self.redaction = redaction or Redaction(NO_WORDS)
        self.reads_rows = redaction is None
        self.named = self.redaction.words
        self.erased: set[str] = set()
        self.rewritten = set(self.redaction.rewritten)

    def tell_children(
        self, erased: Mapping[str, ErasedWords], rewritten: Mapping[str, ErasedWords]
    ) -> dict[str, list[Loss]]:
        """Each child's losses. The arguments hold the words that each ref passes on."""
        self.erased |= erased.keys()
        self.rewritten |= rewritten.keys()
        own = words_of(self.session, erased) if self.reads_rows else {}
        losses = {}
        for ref, passed_on in {**rewritten, **erased}.items():
            words = ErasedWords.union([self.named, passed_on, own.get(ref, NO_WORDS)])
            one, none = frozenset([ref]), frozenset[str]()
            sources = (one, none) if ref in erased else (none, one)
            losses[ref] = Loss(*sources, words, none if words or ref in own else one)
        told = defaultdict(list)
        for source, child in derivations.edges_from(self.session, losses):
            told[child].append(losses[source])
        return told

    def finish(self, told: dict[str, list[Loss]], erasers: Mapping[str, Eraser]) -> Erased:
        while told:
            told = self._step(told)
        self.rewritten -= self.erased
        # A message has no row to rewrite, and every copy of it is of its old text.
        messages = {ref for ref in self.rewritten if kind_of(ref) == "message"}
        derivations.mark(self.session, self.erased | messages)
        if self.rewritten:
            running = [ref for ref in _running(self.session) if ref not in self.rewritten]
            derivations.mark(self.session, self.rewritten, running)
        _run_erasers(self.session, self.erased | messages, erasers)
        derivations.unlink(self.session, self.erased)
        return Erased(self.erased, self.rewritten)

    def _step(self, told: dict[str, list[Loss]]) -> dict[str, list[Loss]]:
        erased, rewritten, traces_lost = {}, {}, {}
        for ref in told.keys() - self.erased - set(self.redaction.spared):
            loss = Loss.union(told[ref])
            kind, _, row_id = ref.partition(":")
            redactor = _REDACTORS.get(kind)
            outcome = redactor(self.session, row_id, loss) if redactor else Outcome(Fate.ERASED)
            words = ErasedWords.union([loss.words, outcome.words])
            if outcome.fate is Fate.ERASED:
                erased[ref] = words
            elif outcome.fate is Fate.REWRITTEN:
                rewritten[ref] = words
            if kind == "turn":
                traces_lost[ref] = replace(loss, words=words)
        following = self.tell_children(erased, rewritten)
        for turn, child in derivations.edges_from(self.session, traces_lost):
            if kind_of(child) in _COPY_A_TRACE:
                following[child].append(traces_lost[turn])
        return following


def _running(session: Session) -> list[str]:
    answering = select(Work.id, TurnRecord.id).outerjoin(
        TurnRecord, col(TurnRecord.message_ref) == Work.key
    )
    rows = session.exec(answering.where(Work.status == "running")).all()
    return [*(f"work:{work}" for work, _ in rows), *(f"turn:{turn}" for _, turn in rows if turn)]


def _run_erasers(session: Session, refs: Collection[str], erasers: Mapping[str, Eraser]) -> None:
    ids = defaultdict(list)
    for ref in refs:
        kind, _, row_id = ref.partition(":")
        ids[kind].append(row_id)
    for kind in ids.keys() & erasers.keys():
        for batch in sql_batches(ids[kind]):
            erasers[kind](session, batch)
