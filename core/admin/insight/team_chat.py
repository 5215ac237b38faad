"""Indexed channels and team notes. Those that are not open stay hidden until revealed."""

from dataclasses import dataclass

from sqlmodel import Session

from core.admin.insight.viewer import DOCUMENTS, Hidden, Viewer
from core.history import notes, status
from core.history.notes import Note
from core.history.status import ChannelState
from core.store import chat_index, people
from core.store.chat_index import TEAM_NOTES


@dataclass(frozen=True)
class TeamChat:
    channels: list[ChannelState]
    notes: list[tuple[Note, str]]  # each with its readers
    hidden: int  # channels and notes


def read(session: Session, viewer: Viewer) -> TeamChat:
    sees_all = DOCUMENTS in viewer.revealed
    places = (one for one in people.all_channels(session) if sees_all or one.visibility == "open")
    readers = {chat_index.audience_of(one): f"#{one.name or one.channel}" for one in places}
    readers[TEAM_NOTES] = "the team"
    all_channels, all_notes = status.channel_states(session), notes.listing(session)
    channels = [one for one in all_channels if sees_all or one.place.visibility == "open"]
    shown = [(note, readers[note.audience]) for note in all_notes if note.audience in readers]
    return TeamChat(
        channels, shown, len(all_channels) + len(all_notes) - len(channels) - len(shown)
    )


async def remove_note(viewer: Viewer, number: int) -> None:
    shown = await viewer.db.call(read, viewer)
    if number not in (note.number for note, _ in shown.notes):
        raise Hidden
    await notes.discard(viewer.deps, number, viewer.actor)
