"""The latest changes of settings and sources, and undoing one."""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter

import streamlit as st

from core.admin.insight import setup, source_changes
from core.admin.insight.setup import ShownChange
from core.admin.insight.source_changes import SourceChange, Undoable
from core.admin.insight.sources import IndexChoice
from core.admin.insight.viewer import Viewer
from core.knowledge.site_requests import request_site
from core.store.documents import Origin
from dashboard import controls, text, visit
from dashboard.settings.sources import confirm_removal, confirm_switch


def show(viewer: Viewer) -> None:
    changes: list[ShownChange | SourceChange] = [
        *viewer.db.run(setup.changes),
        *viewer.db.run(source_changes.latest, viewer),
    ]
    if not changes:
        text.empty("No changes yet", "What admins change here or in chat is listed, to undo.")
    with controls.reporting(), st.container(gap=None):
        for change in sorted(changes, key=attrgetter("at"), reverse=True):
            if isinstance(change, SourceChange):
                _of_source(viewer, change)
            else:
                _of_settings(viewer, change)


def _of_settings(viewer: Viewer, change: ShownChange) -> None:
    with _row(f"change{change.id}", "\n".join(change.lines), change):
        if change.can_undo and st.button("Undo", key=f"undo_{change.id}", type="tertiary"):
            visit.wait(viewer.deps.live_settings.undo(change.id, viewer.actor))
            controls.done("Undone.")


def _of_source(viewer: Viewer, change: SourceChange) -> None:
    with _row(f"source_change{change.id}", change.line, change):
        if change.to_undo:
            key = f"undo_source_{change.id}"
            with controls.action("Undo", key, "undo", type="tertiary") as is_open:
                if is_open:
                    _confirm(viewer, change.to_undo)


def _confirm(viewer: Viewer, source: Undoable) -> None:
    """Undoing these erases or reads a lot, so it asks first."""
    if isinstance(source, Origin):
        confirm_removal(viewer, source)
    elif isinstance(source, IndexChoice):
        confirm_switch(viewer, source)
    else:
        st.caption("All of its pages are read again.", width=300)
        if st.button("Add it again", type="primary", key=f"again_{source.url}"):
            visit.wait(request_site(viewer.deps, source.url, source.collection, viewer.actor))
            controls.done("Added. It is being read.")


@contextmanager
def _row(key: str, what: str, change: ShownChange | SourceChange) -> Iterator[None]:
    with controls.row(key):
        text.show(text.plain(what), text.quiet(text.when(change.at), f"by {change.by}"))
        yield
