"""Waiting for a running Corvid, which does all queued work."""

from collections.abc import Callable

import streamlit as st

from core.admin.insight import status
from core.admin.insight.viewer import Viewer
from dashboard import visit

_POLL_SECONDS = 0.5


def is_running(viewer: Viewer) -> bool:
    return bool(viewer.db.run(status.running_parts, viewer.deps.clock.now()))


def warn_if_stopped(viewer: Viewer, consequence: str) -> None:
    if not is_running(viewer):
        advice = "Start it with `corvid run --no-dashboard`."
        st.warning(f"Corvid is not running, so {consequence}. {advice}", icon=":material/pause:")


def redraw_when(is_due: Callable[[], bool]) -> None:
    """Poll, and leave the page alone until there is something new to draw."""

    @st.fragment(run_every=_POLL_SECONDS)
    def poll() -> None:
        visit.required()
        if is_due():
            st.rerun()

    poll()
