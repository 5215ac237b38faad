"""The page of one turn."""

from functools import partial

import streamlit as st

from core.admin.insight import export, traces
from core.admin.insight.traces import Trace
from core.admin.insight.viewer import Viewer
from core.types.events import ModelCalled
from dashboard import controls, rows, text, waiting
from dashboard.trace import actions, checks, replays, steps

_PRIVATE = "This turn is private. Its steps and scores show, and its text does not."
_QUOTES_PRIVATE = "This turn's prompts quote a private memory or document, so their text is hidden."


def show_trace(viewer: Viewer, turn_id: str) -> None:
    trace = viewer.db.run(traces.trace, viewer, turn_id)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.page_link(rows.TRACES, label="All traces", icon=":material/arrow_back:")
        st.space("stretch")
        if trace:
            actions.show_buttons(viewer, trace)
            data = partial(export.trace_as_json, viewer, trace)
            controls.download("JSON", data, f"corvid-{trace.turn.id}.json")
    if trace is None:
        days = viewer.deps.settings.trace_retention_days
        text.empty("No turn has that reference", f"Traces are deleted after {days} days.")
        return
    _heading(viewer, trace)
    if not trace.turn.erased:
        actions.show_corrections(viewer, trace)
        _answer_and_evidence(trace)
        replays.show(viewer, trace)
    _steps_and_scores(trace)
    checks.show_revisions(trace)
    if trace.turn.status == "running":
        waiting.redraw_when(lambda: viewer.db.run(traces.has_grown, trace))


def _heading(viewer: Viewer, trace: Trace) -> None:
    turn = trace.turn
    tokens = text.counted(turn.prompt_tokens + turn.completion_tokens, "token")
    if cached := sum(call.cached_tokens for call in trace.of(ModelCalled)):
        tokens += f" ({cached:,} cached)"
    cost = text.money(turn.cost_usd) if turn.cost_usd else ""
    figures = (turn.model, text.duration(turn.latency_ms), tokens, cost, turn.id)
    absent = "Forgotten turn" if turn.erased else "Private turn" if trace.hidden else "(no text)"
    title = text.block("plain question", turn.question or absent)
    text.show(title, text.quiet(*rows.origin(turn), *figures), text.block("tags", *rows.tags(turn)))
    if turn.erased:
        st.info("Something that this turn drew on was forgotten, and its text went with it.")
    elif trace.steps_hidden:
        why = _PRIVATE if trace.hidden else _QUOTES_PRIVATE
        controls.private_notice(viewer, why, turn.ref, turn.identity)
    if turn.error:
        st.error(text.literal(turn.error))


def _answer_and_evidence(trace: Trace) -> None:
    answer, evidence = st.columns([3, 2])
    with answer, st.card("Answer"):
        checks.show_answer(trace)
        text.show(text.quiet(trace.ending.note) if trace.ending else "", checks.report(trace))
        text.show(checks.verdict(trace))
    with evidence, st.card("Evidence", key="evidence"):
        checks.show_evidence(trace)


def _steps_and_scores(trace: Trace) -> None:
    left, right = st.columns([3, 2])
    with left, st.card("Steps"):
        text.show(steps.waterfall(trace) or text.quiet("No steps are stored."))
    with right, st.card("Critic", caption="Higher is better on every axis.", height="content"):
        text.show(checks.scores(trace))
        checks.show_issues(trace)
    if trace.budget:
        with right, st.card("Context", caption="Estimated tokens.", height="content"):
            text.show(steps.room_spent(trace.budget))
