"""What Corvid reads unasked: the talk that it was called into, and what the question points at."""

import asyncio
import logging
from collections.abc import Awaitable
from datetime import timedelta
from zoneinfo import ZoneInfo

from sqlmodel import Session

from core.base.errors import CorvidError
from core.history import places, reading, transcript
from core.history.deps import HistoryDeps
from core.history.excerpts import Excerpt, excerpt, linked_excerpt
from core.history.rights import Rights, is_reading_off
from core.llm.tokens import estimate
from core.plugin.feature import Asking, Gathered
from core.store import turns
from core.text import catch_up
from core.text.times.periods import Period, take_period
from core.types.history import HistoryMessage
from core.types.messages import Attachment, Message, Place, message_ref
from core.web.urls import urls_in

log = logging.getLogger(__name__)

READ_CHAT = "read_chat"
_RECENT_MESSAGES = 30
_PAUSE_THAT_ENDS = timedelta(days=3)  # longer than a weekend
_FILES = 3
_FILES_WITHIN_MESSAGES, _PICTURES_WITHIN_MESSAGES = 10, 3  # a picture changes the model
_LINKS = 3
_PATIENCE_SECONDS = 4
_PATIENCE_WHEN_ASKED_SECONDS = 15


async def recent_talk(deps: HistoryDeps, asking: Asking, room: int) -> Gathered:
    """The channel's latest messages. A thread's own are part of its conversation."""
    message, place = asking.message, asking.message.place
    if place.kind == "dm" or place.parent or place.platform not in deps.outlets or not room:
        return Gathered()
    if message.scheduled or message.opens_post or asking.caller.in_help_desk:
        return Gathered()
    if not await deps.db.call(_follows_talk, deps, message):
        return Gathered()
    return await _in_time(_recent_talk(deps, asking, room), "the messages above", _PATIENCE_SECONDS)


async def pointed_at(deps: HistoryDeps, asking: Asking, room: int) -> Gathered:
    """The threads that the question links to, and the channels that it asks to catch up on."""
    if not deps.outlets:
        return Gathered()
    rights, question = Rights(deps, asking.caller, asking.message), asking.question
    links = urls_in(question)[:_LINKS]
    names = _to_catch_up_on(asking)
    share = room // max(1, len(links) + len(names))
    reads = [
        *((_linked(rights, link, share), "the linked messages") for link in links),
        *((_caught_up(rights, name, question, share), "that channel") for name in names),
    ]
    parts = await asyncio.gather(*(_in_time(*one, _PATIENCE_WHEN_ASKED_SECONDS) for one in reads))
    evidence = [one for part in parts for one in part.evidence]
    notes = [part.left_out for part in parts if part.left_out]
    if evidence and names:
        notes.append(
            f"A catch-up gives the decisions, the open questions and what concerns the asker "
            f"({asking.caller.sender.name}), each with its citation."
        )
    is_about_chat = catch_up.names_a_channel(question) or catch_up.asks_to_catch_up(question)
    return Gathered(
        evidence=evidence,
        tools=[READ_CHAT] if is_about_chat or evidence or notes else [],
        left_out=" ".join(notes),
    )


def _follows_talk(session: Session, deps: HistoryDeps, message: Message) -> bool:
    """Corvid answers a mention in a thread under it, where the talk above is still the subject."""
    place = message.place
    is_called_from_channel = place.thread in ("", message.id) or bool(
        turns.answered_among(session, [message_ref(place, place.thread)])
    )
    return is_called_from_channel and not is_reading_off(session, deps.settings, place)


async def _recent_talk(deps: HistoryDeps, asking: Asking, room: int) -> Gathered:
    message, rights = asking.message, Rights(deps, asking.caller, asking.message)
    channel = places.whole_channel(message.place)
    if not await rights.readable(channel):
        return Gathered()
    reader = deps.outlets[channel.platform].reader
    before = message.place.thread or message.address.reply_to
    page = await reader.page(channel, before=before, limit=_RECENT_MESSAGES)
    talk = _since_last_pause(await deps.db.call(_among_people, channel, page.messages, asking))
    zone = ZoneInfo(asking.caller.timezone)
    shown = [transcript.masked(deps.redact, one) for one in talk]
    while sum(map(estimate, written := transcript.lines(shown, zone, room // 3))) > room:
        shown = shown[1:]
    is_cut = len(shown) < len(talk)
    return Gathered(
        remarks=written,
        refs=[message_ref(channel, one.id) for one in shown],
        files=_latest_files(channel, shown),
        tools=[READ_CHAT] if is_cut else [],
        left_out=f"Earlier messages here are left out: {READ_CHAT} reads them." if is_cut else "",
    )


def _among_people(
    session: Session, channel: Place, messages: list[HistoryMessage], asking: Asking
) -> list[HistoryMessage]:
    """Each person's exchanges with Corvid are a conversation of their own, and stay out."""
    others = [one for one in messages if not (one.is_own or one.calls_corvid)]
    refs = reading.unerased_refs(session, channel, others)
    known = asking.known | turns.answered_among(session, list(refs.values()))
    return [one for one in others if one.id in refs and refs[one.id] not in known]


def _since_last_pause(messages: list[HistoryMessage]) -> list[HistoryMessage]:
    for at in range(len(messages) - 1, 0, -1):
        if messages[at].sent_at - messages[at - 1].sent_at > _PAUSE_THAT_ENDS:
            return messages[at:]
    return messages


def _latest_files(channel: Place, messages: list[HistoryMessage]) -> list[tuple[str, Attachment]]:
    files = []
    for back, message in enumerate(reversed(messages[-_FILES_WITHIN_MESSAGES:])):
        for file in reversed(message.attachments):
            kind = file.media_type.partition("/")[0]
            is_old_picture = kind == "image" and back >= _PICTURES_WITHIN_MESSAGES
            if not (is_old_picture or kind in ("audio", "video")):
                files.append((message_ref(channel, message.id), file))
    return files[:_FILES][::-1]


def _to_catch_up_on(asking: Asking) -> list[str]:
    """The names of channels. The empty one is the channel in which it was asked."""
    question, message = asking.question, asking.message
    if not (message.scheduled or catch_up.asks_to_catch_up(question)):
        return []
    try:
        names = catch_up.take_channels(question)[0]
    except CorvidError:
        return []
    is_about_here = message.place.kind != "dm" and catch_up.is_digest(question)
    return names or ([""] if is_about_here and not asking.caller.in_help_desk else [])


async def _linked(rights: Rights, link: str, room: int) -> Gathered:
    if not (located := await places.linked(rights, link)):
        return Gathered()
    return _gathered(await linked_excerpt(rights, *located, Period(), room))


async def _caught_up(rights: Rights, name: str, question: str, room: int) -> Gathered:
    now, zone = rights.deps.clock.now(), ZoneInfo(rights.caller.timezone)
    period = Period(rights.message.covers_from)
    if not period.since:
        period, _ = await asyncio.to_thread(take_period, question, now, zone)
    if not name and period == Period():
        return Gathered()  # the talk above, or the thread, is in the prompt already
    place = await (places.named(rights, name) if name else places.here(rights))
    return _gathered(await excerpt(rights, place, period, room))


def _gathered(found: Excerpt) -> Gathered:
    return Gathered(found.passages, left_out=found.caveat)


async def _in_time(gathering: Awaitable[Gathered], what: str, seconds: float) -> Gathered:
    """A reply goes out without what could not be read, and the model is told."""
    unread = f"You could not read {what}."
    try:
        return await asyncio.wait_for(gathering, seconds)
    except CorvidError as error:
        return Gathered(left_out=f"{unread} {error}")
    except Exception as error:
        log.warning("Answering without some chat, which was unreadable (%s).", type(error).__name__)
        return Gathered(tools=[READ_CHAT], left_out=unread)
