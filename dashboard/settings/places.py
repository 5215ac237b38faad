"""Instructions and help desks, by server or channel."""

import streamlit as st

from core.admin.insight import setup
from core.admin.insight.viewer import Viewer
from dashboard import text
from dashboard.settings.form import form, remove_button

_SWITCHES = {
    "always_answer": "Answer every message, with no mention",
    "memory": "Remember people",
    "read_chat": "Read what was just said when called in",
    "help_desk": "Answer each new forum post",
}
_STATES = {None: "Not set here", True: "On", False: "Off"}


def show(viewer: Viewer) -> None:
    known, settings = viewer.db.run(setup.known_names), viewer.deps.settings
    names = known.servers | known.channels
    listed = {name.lower() for name in names}
    place = st.selectbox(
        "Server or channel",
        [*names, *(name for name in settings.places if name.lower() not in listed)],
        index=None,
        format_func=lambda one: names.get(one, one),
        placeholder="Choose one, or type its id",
        accept_new_options=True,
        key="place",
    )
    if place:
        _place_form(viewer, place.strip(), known.document_sets)
    elif rows := [
        (names.get(name, name), ", ".join(set_here.model_dump(exclude_none=True)).replace("_", " "))
        for name, set_here in settings.places.items()
    ]:
        text.show(text.table(("Place", "Sets"), rows))


def _place_form(viewer: Viewer, place: str, document_sets: list[str]) -> None:
    section = f"places.{place}"
    about = "A channel's instructions add to its server's. For the rest, the channel wins."
    with form(viewer, f"place_{place}", caption=about) as fields:
        fields.paragraph(f"{section}.instructions", "Instructions")
        if from_chat := viewer.db.run(setup.instructions_from_chat, place):
            why = text.with_command("These apply instead, until {}:", "admin instructions off")
            text.show(text.quiet(why), text.plain(from_chat))
        with st.grid(2, min_column_width=260):
            for name, label in _SWITCHES.items():
                fields.choice(f"{section}.{name}", label, _STATES)
        sets = {name: name for name in document_sets}
        label = "Help desk: answer only from these document sets"
        fields.names(f"{section}.documents", label, sets, "No help desk")
        fields.line(
            f"{section}.staff_role", "Help desk: the role that “Ask a human” calls", "Its id"
        )
        with st.container(horizontal=True):
            is_saved = fields.submitted()
            remove_button(viewer, "Reset", [f"{section}."])
        if is_saved:
            fields.save()
