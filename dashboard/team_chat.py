"""The Documents page's tab for indexed channels and team notes."""

import streamlit as st

from core.admin.insight import team_chat
from core.admin.insight.viewer import DOCUMENTS, Viewer
from core.history.notes import Note
from core.history.status import ChannelState
from dashboard import controls, text, visit


def show(viewer: Viewer) -> None:
    found = viewer.db.run(team_chat.read, viewer)
    if found.hidden:
        why = f"Not shown: {found.hidden:,} from channels that are not open."
        controls.private_notice(viewer, why, DOCUMENTS)
    with st.card("Indexed channels", height="content"):
        _channels(found.channels)
    with st.card("Team notes", height="content"):
        if not found.notes:
            st.caption("None yet. Anyone can say “remember for everyone that…” in a channel.")
        with st.container(gap=None):
            for note, readers in found.notes:
                with controls.row(note.number):
                    _note(viewer, note, readers)


def _channels(channels: list[ChannelState]) -> None:
    if not channels:
        st.caption("None yet. Use `admin history on` in a channel, or import a Slack export.")
        return
    lines = [
        (
            text.plain(f"#{one.place.name or one.place.channel}"),
            one.place.platform.title(),
            f"{one.messages:,}",
            text.span("poor", one.state) if one.has_problem else text.plain(one.state),
        )
        for one in channels
    ]
    text.show(text.table(("Channel", "Platform", "Messages", "State"), lines))


def _note(viewer: Viewer, note: Note, readers: str) -> None:
    facts = text.quiet(f"note {note.number}", f"for {readers}", note.author, text.when(note.at))
    text.show(text.plain(note.text), facts)
    with controls.action("Remove", f"note_{note.number}", "delete", type="tertiary") as is_open:
        if is_open and st.button("Remove for good", type="primary", key=f"really_{note.number}"):
            with controls.reporting():
                visit.wait(team_chat.remove_note(viewer, note.number))
                controls.done("Removed.")
