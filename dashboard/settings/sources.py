"""The sites that are synced, and the channels that are indexed."""

import streamlit as st

from core.admin.insight import sources
from core.admin.insight.viewer import Viewer
from core.history.status import DISCORD_TERMS
from core.knowledge import site_requests
from core.store.documents import Origin, origins
from dashboard import controls, text, visit, waiting
from dashboard.settings.form import form


def show(viewer: Viewer) -> None:
    waiting.warn_if_stopped(viewer, "sites and channels wait to be read")
    with st.card("Sites and folders", caption="For the whole team. Synced daily."):
        _sites(viewer)
        _new_site(viewer)
    about = "Corvid tells the channel first. Turning one off erases its index."
    with st.card("Indexed channels", caption=about), controls.reporting():
        _channels(viewer)
    with form(viewer, "history") as fields:
        fields.number("history.retention_days", "Days to keep indexed messages; 0 for good", 30)
        st.caption("Older messages are erased from the index, which Undo does not bring back.")
        fields.save_button()


def _sites(viewer: Viewer) -> None:
    for origin in viewer.db.run(origins):
        with controls.row(f"origin{origin.id}"):
            _site(viewer, origin)
    if reading := viewer.db.run(site_requests.waiting):
        text.show(*(text.quiet(url, "being read") for url in reading))
        waiting.redraw_when(lambda: viewer.db.run(site_requests.waiting) != reading)
    elif problem := viewer.db.run(sources.last_site_problem):
        text.show(text.quiet("The last one added", text.span("poor", problem)))


def _site(viewer: Viewer, origin: Origin) -> None:
    facts = (origin.collection and f"set {origin.collection}", text.when(origin.synced_at))
    text.show(text.plain(origin.location), text.quiet(*facts, origin.problem or ""))
    with controls.action("Remove", f"origin_{origin.id}", "delete", type="tertiary") as is_open:
        if is_open:
            confirm_removal(viewer, origin)


def confirm_removal(viewer: Viewer, origin: Origin) -> None:
    more = visit.wait(sources.tied_to(viewer, origin))
    st.caption(f"Its documents go too. {more}", width=300)
    if st.button("Remove for good", type="primary", key=f"really_origin_{origin.id}"):
        visit.wait(sources.remove_origin(viewer, origin))
        controls.done("Removed.")


def _new_site(viewer: Viewer) -> None:
    fresh = st.session_state.get("actions_done", 0)
    with st.form(f"new_site_{fresh}", border=False), controls.reporting():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            url = st.text_input("A public site's address", placeholder="https://example.com/docs")
            collection = st.text_input("Document set", placeholder="Optional", width=160)
            is_added = st.form_submit_button("Add")
        if is_added:
            add = site_requests.request_site
            visit.wait(add(viewer.deps, url.strip(), collection.strip(), viewer.actor))
            controls.done("Added. It is being read.")


def _channels(viewer: Viewer) -> None:
    choices = viewer.db.run(sources.index_choices, viewer)
    if not choices:
        st.caption("Channels appear here once Corvid has been called in them.")
    for number, choice in enumerate(choices):
        with controls.row(f"index{number}"):
            text.show(text.plain(choice.label), text.quiet(choice.state))
            verb = "Turn off" if choice.is_on else "Index"
            with controls.action(
                verb, f"index_{choice.key}", "history", type="tertiary"
            ) as is_open:
                if is_open:
                    confirm_switch(viewer, choice)


def confirm_switch(viewer: Viewer, choice: sources.IndexChoice) -> None:
    terms = DISCORD_TERMS if choice.place.platform == "discord" else ""
    reads = f"Corvid posts a notice, and then reads the past. {terms}"
    st.caption("Its indexed messages are erased." if choice.is_on else reads, width=300)
    label = "Erase the index" if choice.is_on else "Start indexing"
    if st.button(label, type="primary", key=f"really_{choice.key}"):
        viewer.db.run(sources.switch_index, viewer, choice)
        controls.done("Saved.")
