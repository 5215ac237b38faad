"""The conversation so far: its turns, their quotes and tool calls, its files and its summary."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlmodel import Session

from core.agent.turn import Turn
from core.settings.redaction import without_passwords
from core.store import conversations, derivations, documents, posts, turns
from core.store.conversations import AttachedText, Summary
from core.store.turns import PastTurn
from core.types.context import Kept, PastCall
from core.types.messages import Message, Remark, conversation_of, message_ref

_PAUSE_THAT_ENDS = timedelta(hours=12)
_MOST_TURNS = 500  # since the summary; more than any prompt holds
_MOST_FILES = 20
_INSTANT = timedelta(microseconds=1)
# What these give is the same for all who may use them. Others may give the asker's own affairs.
_IMPERSONAL_GROUPS = ("web", "mcp")
_SOURCE_LIST = re.compile(r"\n\nSources?:(?:\s\[\d+\] .*)+$")


@dataclass(frozen=True)
class Exchange:
    turn: PastTurn
    kept: Kept  # less what the present asker may not see


@dataclass(frozen=True)
class Conversation:
    began_at: datetime
    summary: Summary | None
    exchanges: list[Exchange]  # since the summary, oldest first
    files: list[AttachedText]  # oldest first

    def refs(self) -> Iterator[str]:
        """Of all that its text comes from."""
        yield from (file.ref for file in self.files)
        yield from [self.summary.ref] if self.summary else ()
        for one in self.exchanges:
            yield one.turn.message_ref
            yield from (quote.ref for quote in one.kept.quotes)
            yield from (passage.ref for passage in one.kept.passages)
            yield from (ref for call in one.kept.calls for ref in call.refs)

    def latest_words(self, count: int = 4) -> list[str]:
        """The latest questions and answers, in turns."""
        past = (exchange.turn for exchange in self.exchanges[-count:])
        return [text for old in past for text in (old.question, without_citations(old.answer))]


def load(session: Session, turn: Turn) -> Conversation:
    message, name, now = turn.message, conversation_of(turn.message), turn.deps.clock.now()
    since, place = conversations.restarted_at(session, name), message.read_in
    if place.kind == "thread" and not message.sees_history:
        since = turn.job.created_at
    never_ends = place.kind == "thread" or (place.platform == "dashboard" and bool(place.thread))
    pause = timedelta.max if never_ends else _PAUSE_THAT_ENDS
    summary = conversations.summary_of(session, name)
    summary = summary if summary and summary.since >= since else None
    after = summary.until if summary else since
    past = turns.unbroken(session, name, after, _MOST_TURNS, now, pause)[::-1]
    first_at = past[0].created_at if past else turn.job.created_at
    if summary and first_at - summary.until > pause:
        summary = None
    began_at = summary.since if summary else since if never_ends else first_at - _INSTANT
    began_at = max(began_at, since)
    may_have_files = past or summary or message.attachments or turn.state.files
    files = conversations.files(session, name, began_at, _MOST_FILES) if may_have_files else []
    files = [file for file in files if file.lasting or file.turn_id == turn.id]
    past = [old for old in past if old.id not in turn.earlier]  # they are in the question
    return Conversation(began_at, summary, _exchanges(session, turn, past), files)


def spoken(turn: Turn, name: str, text: str) -> str:
    return f"{name}: {text}" if name and turn.caller.place.kind == "thread" else text


def without_secrets(turn: Turn, said: str) -> str:
    """For words that did not come as the message's text, which was masked when it was accepted."""
    return without_passwords(turn.deps.redact(said))


def without_citations(answer: str) -> str:
    """Their numbers mean nothing in a later turn, yet a model would copy them."""
    body, listed = _SOURCE_LIST.subn("", answer)
    return re.sub(r" ?\[\d{1,2}\](?=[\s.,;:\[]|$)", "", body) if listed else answer


def unerased_refs(session: Session, message: Message, remarks: list[Remark]) -> dict[str, str]:
    """Each remark's ref by its id. What was forgotten stays out, though the platform has it."""
    refs = {}
    for remark in remarks:
        turn_id = posts.reply_key_of(session, remark.id) if remark.is_own else None
        refs[remark.id] = f"turn:{turn_id}" if turn_id else message_ref(message.place, remark.id)
    erased = derivations.erased_among(session, refs.values())
    return {remark_id: ref for remark_id, ref in refs.items() if ref not in erased}


def _exchanges(session: Session, turn: Turn, past: Sequence[PastTurn]) -> list[Exchange]:
    """Rights are those of now: a result is repeated only if the asker could fetch it again."""
    exchanges = [Exchange(old, Kept.model_validate(old.kept or {})) for old in past]
    refs = {quote.ref for one in exchanges for quote in one.kept.quotes}
    refs |= {ref for one in exchanges for call in one.kept.calls for ref in call.refs}
    refs |= {passage.ref for one in exchanges for passage in one.kept.passages}
    if not refs and not any(one.kept.calls for one in exchanges):
        return exchanges
    gone = derivations.erased_among(session, refs) | turn.recheck.unchecked
    changed_at = _readable_since(session, turn, refs)

    def is_as_read(ref: str, old: PastTurn) -> bool:
        return ref not in gone and ref in changed_at and changed_at[ref] <= old.created_at

    def stands(call: PastCall, old: PastTurn) -> bool:
        tool = turn.tools.get(call.name)
        if tool is None or not gone.isdisjoint(call.refs):
            return False
        if old.identity != turn.caller.identity and tool.group not in _IMPERSONAL_GROUPS:
            return False
        return all(is_as_read(ref, old) for ref in call.refs if ref.startswith("document:"))

    for one in exchanges:
        one.kept.quotes = [quote for quote in one.kept.quotes if quote.ref not in gone]
        one.kept.passages = [p for p in one.kept.passages if is_as_read(p.ref, one.turn)]
        one.kept.calls = [call for call in one.kept.calls if stands(call, one.turn)]
    return exchanges


def _readable_since(session: Session, turn: Turn, refs: Collection[str]) -> dict[str, datetime]:
    """When each of the documents among `refs` last changed, if the asker may read it."""
    ids = [int(ref.partition(":")[2]) for ref in refs if ref.startswith("document:")]
    found = filter(None, (session.get(documents.Document, one) for one in ids))
    scope, sets = turn.caller.scope, turn.caller.collections
    return {
        one.ref: one.updated_at
        for one in found
        if scope.admits_document(one.audience) and (not sets or one.collection in sets)
    }
