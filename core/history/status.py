"""How far each indexed channel has got."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, func, select

from core.store import chat_index, people
from core.store.chat_index import IndexedChannel, IndexedMessage, PendingRead
from core.types.messages import Place

DISCORD_TERMS = (
    "Discord's terms ask whoever runs me to encrypt stored messages (`corvid encrypt`) and to "
    "publish a privacy policy (docs/discord.md has one to start from)."
)


@dataclass(frozen=True)
class ChannelState:
    place: Place  # as it was last seen
    messages: int
    state: str  # in words
    export: str  # the file that it was imported from, if any
    exported_open: bool
    has_problem: bool


def channel_states(session: Session) -> list[ChannelState]:
    channels = chat_index.channels(session)
    if not channels:
        return []
    counted = select(IndexedMessage.audience, func.count()).group_by(IndexedMessage.audience)
    counts = dict(session.exec(counted).all())
    left = select(PendingRead.audience, func.count(), func.max(col(PendingRead.at)))
    pending = {row[0]: row[1:] for row in session.exec(left.group_by(PendingRead.audience))}
    last_seen = {chat_index.audience_of(place): place for place in people.all_channels(session)}
    states = [
        ChannelState(
            place=last_seen.get(one.audience) or Place.model_validate(one.place),
            messages=counts.get(one.audience, 0),
            state=_in_words(one, *pending.get(one.audience, (0, None))),
            export=one.export,
            exported_open=one.exported_open,
            has_problem=bool(one.problem),
        )
        for one in channels
    ]
    return sorted(states, key=lambda one: (one.place.platform, one.place.name))


def _in_words(channel: IndexedChannel, reads: int, reached: datetime | None) -> str:
    if channel.state == "erasing":
        return "being erased"
    if channel.problem:
        return f"waiting: {channel.problem}"
    if channel.state == "new":
        return "about to begin"
    if channel.state == "imported":
        return f"imported from {channel.export}"
    if reached:
        return f"reading, back to {reached:%Y-%m-%d} so far (at least {reads:,} more to fetch)"
    return "up to date"
