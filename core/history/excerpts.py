"""As much of a channel or thread as a prompt has room for, with the way to the rest."""

from dataclasses import dataclass, replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from core.history import places, transcript
from core.history.reading import Reading, read
from core.history.rights import Rights
from core.llm.tokens import estimate
from core.text.times.periods import Period
from core.types.events import Evidence
from core.types.messages import Place

_TOKENS_A_MESSAGE = 25  # of a short one: enough are read to fill the room
_HEADING_TOKENS = 30
_AROUND_A_LINK = 12
_THREADS = 20  # Slack lets an app read 50 a minute


@dataclass(frozen=True)
class Excerpt:
    passages: list[Evidence]
    caveat: str = ""  # that there was nothing, or how to read on


async def excerpt(rights: Rights, place: Place, period: Period, room: int) -> Excerpt:
    """The newest messages of the period."""
    limit = max(1, room // _TOKENS_A_MESSAGE)
    asking = rights.message.id
    found = await read(rights.deps, place, period, limit, without=asking, max_threads=_THREADS)
    return _fitted(found, period, ZoneInfo(rights.caller.timezone), room)


async def linked_excerpt(
    rights: Rights, place: Place, message_id: str, period: Period, room: int
) -> Excerpt:
    """A linked thread, or a linked message with the talk that led up to it."""
    if place.thread or not message_id or period != Period():
        return await excerpt(rights, place, period, room)
    reader, channel = rights.deps.outlets[place.platform].reader, places.whole_channel(place)
    sent_at = reader.time_of(message_id)
    period = Period(until=sent_at + timedelta(milliseconds=1))
    found = await read(rights.deps, channel, period, _AROUND_A_LINK, max_threads=_THREADS)
    shown = _fitted(found, period, ZoneInfo(rights.caller.timezone), room)
    rest = f'The link is to the last of these. For what followed: since="{sent_at.isoformat()}".'
    return replace(shown, caveat=rest) if shown.passages else shown


def _fitted(found: Reading, period: Period, zone: ZoneInfo, room: int) -> Excerpt:
    name = transcript.channel_name(found.place)
    if not (found.messages or found.begins_at):
        return Excerpt([], f"Nothing was said in {name}{period.in_words(zone)}.")
    while True:
        conversations = found.conversations()
        passages = transcript.passages(found.place, conversations, found.refs, zone, room // 3)
        size = sum(estimate(one.title + one.text) + _HEADING_TOKENS for one in passages)
        if size <= room or not (fewer := found.without_oldest()):
            break
        found = fewer
    caveat = ""
    if found.begins_at:
        caveat = (
            f"Earlier messages of {name} are left out. To go on, call read_chat for the same "
            f'place and start, with until="{found.begins_at.astimezone(zone).isoformat()}".'
        )
    return Excerpt(passages, caveat)
