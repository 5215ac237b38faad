"""Choosing files for the library, and following them as they are read."""

import streamlit as st
from markupsafe import Markup

from core.admin.insight import uploads
from core.admin.insight.uploads import ShownUpload
from core.admin.insight.viewer import Viewer
from core.base.errors import CorvidError
from core.types.outlet import File
from dashboard import text, visit, waiting

_TONES = {"waiting": "", "reading": "accent pulse", "failed": "poor"}


def show(viewer: Viewer) -> None:
    with st.container(border=True):
        _chooser(viewer)
    if queue := viewer.db.run(uploads.progress):
        with st.container(border=True):
            _progress(viewer, queue)


def _chooser(viewer: Viewer) -> None:
    label = "Add PDFs, office files, emails, scans, text or a ZIP for the whole team"
    st.file_uploader(label, accept_multiple_files=True, key=_files_key())
    taken = viewer.db.run(uploads.would_replace, _chosen())
    if taken:
        st.warning(text.literal(f"The library has a different {' and '.join(taken)} already."))
    with st.container(horizontal=True):
        hint = "Document set (optional)"
        st.text_input(hint, key="set", placeholder=hint, label_visibility="collapsed", width=240)
        st.button("Keep both" if taken else "Add", type="primary", on_click=_add, args=(False,))
        if taken:
            st.button("Replace", on_click=_add, args=(True,))
    if refusal := st.session_state.pop("refusal", None):
        st.error(text.literal(refusal))


def _files_key() -> str:
    """A new key is the one way to empty the chooser."""
    return f"files_{st.session_state.get('uploads_made', 0)}"


def _chosen() -> list[File]:
    return [File(one.name, one.getvalue()) for one in st.session_state.get(_files_key()) or []]


def _add(replaces: bool) -> None:
    """A callback, which runs even if they are already leaving the page."""
    try:
        uploads.queue(visit.viewer(), _chosen(), st.session_state["set"].strip(), replaces)
    except CorvidError as error:
        st.session_state["refusal"] = str(error)
    else:
        st.session_state["uploads_made"] = st.session_state.get("uploads_made", 0) + 1
        st.session_state["set"] = ""


def _progress(viewer: Viewer, queue: list[ShownUpload]) -> None:
    ended = sum(one.has_ended for one in queue)
    if ended < len(queue):
        st.progress(ended / len(queue), f"Read {ended} of {len(queue)}. You can leave this page.")
        waiting.warn_if_stopped(viewer, "these files wait")
        waiting.redraw_when(lambda: viewer.db.run(uploads.progress) != queue)
    text.show(text.table((), map(_line, queue)))
    if ended == len(queue):
        st.button("Dismiss", type="tertiary", on_click=viewer.db.run, args=(uploads.dismiss,))


def _line(upload: ShownUpload) -> tuple[Markup, ...]:
    state = text.tag(upload.state, _TONES.get(upload.state, "good"))
    return text.plain(upload.name), state, text.span("quiet", upload.problem)
