"""Mending what a turn got wrong."""

from typing import get_args

import streamlit as st

from core.admin.insight import evaluations, review, status
from core.admin.insight.traces import Trace
from core.admin.insight.viewer import Viewer
from core.store import work
from core.store.turns import TurnRecord
from core.types.events import Decision
from dashboard import controls, text, visit, waiting

_FORM_WIDTH = 440


def show_buttons(viewer: Viewer, trace: Trace) -> None:
    turn = trace.turn
    if turn.erased or turn.status == "running":
        return
    forms = (
        ("Correct answer", "edit", _correct_answer, trace.hidden),
        ("Correct route", "alt_route", _correct_route, trace.hidden),
        ("Save as case", "bookmark_add", _save_case, trace.steps_hidden),
        ("Replay", "replay", _replay, trace.steps_hidden),
    )
    for label, icon, fill, hidden in forms:
        key = label.lower().replace(" ", "_")
        with controls.action(label, key, icon, type="tertiary", disabled=hidden) as is_open:
            if is_open and not hidden:
                with st.form(f"{key}_{turn.id}", border=False, width=_FORM_WIDTH):
                    fill(viewer, turn)
    st.button(
        "Reviewed" if turn.reviewed else "Mark reviewed",
        icon=f":material/{'check_box' if turn.reviewed else 'check_box_outline_blank'}:",
        type="tertiary",
        on_click=review.mark_reviewed,
        args=(viewer, turn.id, not turn.reviewed),
    )


def show_corrections(viewer: Viewer, trace: Trace) -> None:
    turn = trace.turn
    if work_id := st.session_state.get(f"correcting_{turn.id}"):
        _show_progress(viewer, work_id)
    if correction := viewer.db.run(review.correction_of, viewer, turn.id):
        with st.card("Correction", caption="Later answers cite it. Documents lists it."):
            text.show(text.prose(correction))
    if route := turn.route_correction:
        names = [route["decision"].replace("_", " "), *route["tools"]]
        text.show(text.span("quiet", "Corrected route "), *(text.tag(n, "accent") for n in names))


def _show_progress(viewer: Viewer, work_id: int) -> None:
    job = viewer.db.run(work.get, work_id)
    if job and job.status in work.UNFINISHED:
        st.info("The correction is queued.")
        waiting.warn_if_stopped(viewer, "the correction waits")
        waiting.redraw_when(lambda: viewer.db.run(status.has_ended, work_id))
    elif job and job.error:
        st.error(text.literal(f"The correction failed. {job.error}"))
    elif job:
        st.info(text.literal(f"The correction is stored. {job.result['outcome']}"))


def _correct_answer(viewer: Viewer, turn: TurnRecord) -> None:
    st.caption("It replaces the posted reply, and outranks documents when this is asked again.")
    right = st.text_area("The right answer", height=140)
    if st.form_submit_button("Post correction", type="primary"):
        work_id = visit.wait(review.correct_answer(viewer, turn.id, right))
        st.session_state[f"correcting_{turn.id}"] = work_id
        controls.done("Correction sent.")


def _correct_route(viewer: Viewer, turn: TurnRecord) -> None:
    st.caption("The router learns from it at the next `corvid router train`.")
    route, decisions = turn.route_correction or turn.route, get_args(Decision)
    first = decisions.index(route.get("decision", decisions[0]))
    decision = st.radio("Decision", decisions, first, lambda name: name.replace("_", " "))
    tools = _pick_tools(viewer, "Tools, best first", route.get("tools", []))
    if st.form_submit_button("Save route", type="primary"):
        review.correct_route(viewer, turn.id, decision, tools)
        controls.done("Route corrected.")


def _save_case(viewer: Viewer, turn: TurnRecord) -> None:
    st.caption("`corvid eval agent --saved` asks this question again, and checks the answer.")
    lines = st.text_area("A right answer contains", placeholder="One phrase a line")
    tools = _pick_tools(viewer, "It calls", [name for name in turn.tools.split(",") if name])
    category = st.text_input("Category", "saved", max_chars=40).strip() or "saved"
    if st.form_submit_button("Save case", type="primary"):
        phrases = [line.strip() for line in lines.splitlines() if line.strip()]
        visit.wait(evaluations.save_case(viewer, turn.id, phrases, tools, category))
        controls.done("Case saved.")


def _replay(viewer: Viewer, turn: TurnRecord) -> None:
    st.caption(
        "It uses the recorded evidence and tool results. No tool runs, and nothing is posted."
    )
    model = st.text_input("Model", placeholder=turn.model, max_chars=200)
    instructions = st.text_area("Instructions", placeholder="As they were", max_chars=4000)
    if st.form_submit_button("Start replay", type="primary"):
        visit.wait(evaluations.replay(viewer, turn.id, model, instructions))
        controls.done("Replay started.")


def _pick_tools(viewer: Viewer, label: str, chosen: list[str]) -> list[str]:
    """MCP tools are known only to a running Corvid, so a name can be typed too."""
    names = sorted({*chosen, *(tool.name for tool in viewer.deps.tools.all())})
    return st.multiselect(label, names, chosen, accept_new_options=True)
