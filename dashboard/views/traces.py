"""Traces: find a turn, and open it."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import get_args

import streamlit as st

from core.admin.insight import export, turns
from core.admin.insight.turns import Filters
from core.admin.insight.viewer import ALL_TURNS, Viewer
from core.types.events import Decision
from core.types.messages import PLATFORMS
from dashboard import controls, rows, text, visit
from dashboard.trace.page import show_trace

_SPANS = {"Last hour": 1, "Last 24 hours": 24, "Last 7 days": 24 * 7, "Last 30 days": 24 * 30}
_FEEDBACK = {"Liked": 1, "Disliked": -1}


def show() -> None:
    viewer = visit.viewer()
    if turn_id := st.query_params.get("turn"):
        return show_trace(viewer, turn_id)
    st.title("Traces", anchor=False)
    if not viewer.db.run(turns.exists):
        return controls.no_turns_yet("Every answer appears here, with each step that led to it.")
    filters = _filters(viewer)
    if turn_id := viewer.db.run(turns.by_reference, filters.text):
        filters = Filters(id=turn_id)  # whatever else is set, and for the exports too
    page = controls.page_of("turns", (replace(filters, since=None), st.session_state["time"]))
    found = viewer.db.run(turns.listing, viewer, filters, page)
    _summary(viewer, filters, found.total)
    if not found.rows:
        advice = "Loosen a filter. A search reads private turns only once they are revealed."
        if st.session_state["time"] and st.session_state["day"]:
            advice = "Both a time and a day are chosen, and a turn must be within both."
        return text.empty("No turn matches", advice)
    rows.show_turns(found.rows)
    return controls.pager("turns", found.pages)


def _filters(viewer: Viewer) -> Filters:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = controls.search_box("Search by words, or paste a reference", "q")
        hours = _SPANS.get(controls.choice("Time", "time", list(_SPANS), "Any time") or "")
        platform = controls.choice("Platform", "platform", PLATFORMS, "Any platform")
        more = st.popover("More filters", icon=":material/filter_list:")
    with more:
        people = controls.with_linked("person", list(viewer.db.run(turns.people).values()))
        person = controls.choice("Person", "person", people, labelled=True)
        decision = controls.choice("Decision", "decision", get_args(Decision), labelled=True)
        tools = controls.with_linked("tool", viewer.db.run(turns.tools_used))
        tool = controls.choice("Tool", "tool", tools, labelled=True)
        feedback = controls.choice("Feedback", "feedback", list(_FEEDBACK), labelled=True)
        day = st.date_input("Day", None, key="day", **controls.IN_URL)
        low, high = st.slider(
            "Critic score", 0, 100, (0, 100), 5, "%d%%", "score", **controls.IN_URL
        )
        failed = st.toggle("Errors only", key="errors", **controls.IN_URL)
    scores = f"score {low}–{high}%" * ((low, high) != (0, 100))
    chosen = [person, decision, tool, feedback, day, scores, "errors" * failed]
    text.show(*(text.tag(str(one), "accent") for one in chosen if one))
    since, until = _span(viewer, hours, day)
    return Filters(
        since=since,
        until=until,
        platform=platform,
        identity=turns.identity_in(person) if person else None,
        decision=decision,
        tool=tool,
        score_from=low / 100,
        score_to=high / 100,
        feedback=_FEEDBACK.get(feedback or ""),
        failed=failed,
        text=words,
    )


def _span(
    viewer: Viewer, hours: int | None, day: date | None
) -> tuple[datetime | None, datetime | None]:
    """Both narrow it, as every other filter does."""
    now = viewer.deps.clock.now()
    since = now - timedelta(hours=hours) if hours else None
    if day is None:
        return since, None
    start = datetime.combine(day, time(), text.local(now).tzinfo)
    return max(start, since or start), start + timedelta(days=1)


def _summary(viewer: Viewer, filters: Filters, total: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        newest = f"The newest {turns.MOST_LISTED:,} turns that match"
        st.caption(newest if total == turns.MOST_LISTED else text.counted(total, "turn"))
        controls.reveal_button(viewer, ALL_TURNS, "Reveal private turns", kind="tertiary")
        for form in get_args(export.Format):
            data = partial(export.turns_as, viewer, filters, form)
            controls.download(form.upper(), data, f"corvid-turns.{form}")


if __name__ == "__main__":
    show()
