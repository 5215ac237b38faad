"""What was said before: the conversation's recent turns, and what others wrote around them."""

import asyncio
import logging
import re
from datetime import UTC, datetime, timedelta

from sqlmodel import Session

from core.agent.turn import Turn
from core.llm.tokens import clip, clip_middle, estimate
from core.settings.redaction import without_passwords
from core.store import controls, derivations, posts, turns
from core.store.turns import PastTurn
from core.types.llm import ChatMessage
from core.types.messages import Message, Remark, conversation_of, message_ref

log = logging.getLogger(__name__)

MAX_TURNS = 8
_PAUSE_THAT_ENDS = timedelta(hours=12)  # a thread never ends
_LATEST_TURN_TOKENS = 1500  # so that "shorten that" sees what it is about
_OLDER_TEXT_TOKENS = 120
_REMARKS = 20
_REMARKS_TOKENS = 600
_QUOTED_TOKENS = 600
_SOURCE_LIST = re.compile(r"\n\nSources?:(?:\s\[\d+\] .*)+$")


def began_at(session: Session, message: Message, now: datetime) -> datetime:
    afresh = controls.read(session, [conversation_of(message)]).get("history_from")
    in_thread = message.read_in.kind == "thread"
    if in_thread and not message.sees_history:
        return now
    earliest = datetime.min.replace(tzinfo=UTC) if in_thread else now - _PAUSE_THAT_ENDS
    return max(earliest, datetime.fromisoformat(afresh)) if afresh else earliest


def recent_turns(session: Session, message: Message, now: datetime) -> list[PastTurn]:
    """Newest first."""
    return turns.recent(
        session, conversation_of(message), began_at(session, message, now), MAX_TURNS
    )


def spoken(turn: Turn, name: str, text: str) -> str:
    return f"{name}: {text}" if name and turn.caller.place.kind == "thread" else text


def without_secrets(turn: Turn, said: str) -> str:
    """For words that did not come as the message's text, which was masked when it was accepted."""
    return without_passwords(turn.deps.redact(said))


def without_citations(answer: str) -> str:
    """Their numbers mean nothing in a later turn, yet a model would copy them."""
    body, listed = _SOURCE_LIST.subn("", answer)
    return re.sub(r" ?\[\d{1,2}\](?=[\s.,;:\[]|$)", "", body) if listed else answer


def add_history(turn: Turn, recent: list[PastTurn]) -> list[PastTurn]:
    """Put as many whole turns in the prompt as the budget holds, and return those."""
    room = turn.deps.settings.agent.history_tokens
    kept: list[PastTurn] = []
    for record in recent:
        most = _OLDER_TEXT_TOKENS if kept else _LATEST_TURN_TOKENS
        question, answer = (
            clip_middle(record.question, most),
            clip(without_citations(record.answer), most),
        )
        size = estimate(question + answer) + 8
        if room <= 0 or (kept and size > room):
            break
        # However long the latest turn is, it leaves some room for those before it.
        room -= size if kept else min(size, room // 2)
        said = [ChatMessage(role="user", content=spoken(turn, record.name, question))]
        if record.status != "failed" and answer:
            said.append(ChatMessage(role="assistant", content=answer))
        turn.state.history[:0] = said
        turn.state.sources.add(record.ref)
        kept.append(record)
    return kept


async def add_remarks(turn: Turn, in_history: list[PastTurn]) -> None:
    """Add the thread's root and latest messages, and the one replied to, each once."""
    message = turn.message
    thread = await _read_thread(turn) if message.place.kind == "thread" else []
    quoted = [remark for remark in (*thread[:1], message.replied_to) if remark and remark.text]
    chatter = [remark for remark in thread[1:] if remark.text and not remark.is_own]
    remarks = {remark.id: remark for remark in (*quoted[:1], *chatter, *quoted[1:])}
    if not remarks:
        return
    refs = await turn.deps.db.call(unerased_refs, message, list(remarks.values()))
    known = {message.ref, *(ref for old in in_history for ref in (old.ref, old.message_ref))}
    room, lines = _REMARKS_TOKENS, []
    for remark in reversed(remarks.values()):
        is_quoted = any(remark.id == other.id for other in quoted)
        most = _QUOTED_TOKENS if is_quoted else _OLDER_TEXT_TOKENS
        text = clip_middle(without_secrets(turn, remark.text), most)
        ref = refs.get(remark.id)
        if ref and ref not in known and (is_quoted or room > 0):
            room -= estimate(text)
            replied = " (the message replied to)" if remark == message.replied_to else ""
            lines.append(f"{'You' if remark.is_own else remark.name}{replied}: {text}")
            turn.state.sources.add(ref)
    turn.state.remarks = lines[::-1]


def unerased_refs(session: Session, message: Message, remarks: list[Remark]) -> dict[str, str]:
    """Each remark's ref by its id. What was forgotten stays out, though the platform has it."""
    refs = {}
    for remark in remarks:
        turn_id = posts.reply_key_of(session, remark.id) if remark.is_own else None
        refs[remark.id] = f"turn:{turn_id}" if turn_id else message_ref(message.place, remark.id)
    erased = derivations.erased_among(session, refs.values())
    return {remark_id: ref for remark_id, ref in refs.items() if ref not in erased}


async def _read_thread(turn: Turn) -> list[Remark]:
    place = turn.message.place
    outlet = turn.deps.outlets.get(place.platform)
    if outlet is None or place.thread == turn.message.id or not turn.message.sees_history:
        return []
    try:
        return await asyncio.wait_for(outlet.history(place, _REMARKS), 5)
    except Exception as error:
        log.warning(
            "Answering without the thread, which was unreadable (%s).", type(error).__name__
        )
        return []
