"""The latest changes of settings, and undoing one."""

import streamlit as st

from core.admin.insight import setup
from core.admin.insight.viewer import Viewer
from dashboard import controls, text, visit


def show(viewer: Viewer) -> None:
    if not (changes := viewer.db.run(setup.changes)):
        text.empty("No changes yet", "What admins change here or in chat is listed, to undo.")
    with controls.reporting(), st.container(gap=None):
        for change in changes:
            with controls.row(f"change{change.id}"):
                facts = text.quiet(text.when(change.at), f"by {change.by}")
                text.show(text.plain("\n".join(change.lines)), facts)
                if change.can_undo and st.button("Undo", key=f"undo_{change.id}", type="tertiary"):
                    visit.wait(viewer.deps.live_settings.undo(change.id, viewer.actor))
                    controls.done("Undone.")
