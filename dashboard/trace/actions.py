"""Mending what a turn got wrong."""

from functools import partial
from typing import get_args

import streamlit as st

from core.admin.insight import evaluations, review
from core.admin.insight.review import Correction
from core.admin.insight.traces import Trace
from core.admin.insight.viewer import Viewer
from core.store.turns import TurnRecord
from core.types.events import Decision
from dashboard import controls, text, visit, waiting

_TEAM = "the whole team"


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
                with st.form(f"{key}_{turn.id}", border=False):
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
    if correction := viewer.db.run(review.correction_of, viewer, turn.id):
        readers = _TEAM if correction.for_team else viewer.db.run(review.readers_of, turn.id)
        with st.card("Correction", caption=text.literal(f"It serves {readers}."), height="content"):
            text.show(text.prose(correction.text))
            _show_state(viewer, turn, correction)
    if route := turn.route_correction:
        names = [route["decision"].replace("_", " "), *route["tools"]]
        text.show(text.span("quiet", "Corrected route "), *(text.tag(n, "accent") for n in names))


def _show_state(viewer: Viewer, turn: TurnRecord, correction: Correction) -> None:
    match correction.state:
        case "waiting":
            st.info("The correction is waiting to be applied.", icon=":material/schedule:")
            waiting.warn_if_stopped(viewer, "nothing has changed yet")
        case "editing":
            st.info(f"It is stored, and waiting for {turn.platform.title()} to take the edit.")
        case "failed":
            st.error(text.literal(f"The latest correction failed. {correction.outcome}"))
        case "edited":
            st.success(text.literal(correction.outcome or "The posted reply was edited."))
        case "stored" if correction.outcome:
            st.warning(text.literal(f"The correction is stored. {correction.outcome}"))
    if correction.state in ("waiting", "editing"):
        read = partial(viewer.db.run, review.correction_of, viewer, turn.id)
        waiting.redraw_when(lambda: read() != correction)


def _correct_answer(viewer: Viewer, turn: TurnRecord) -> None:
    readers = viewer.db.run(review.readers_of, turn.id)
    current = viewer.db.run(review.correction_of, viewer, turn.id)
    st.caption(
        "It replaces the reply, and outranks documents when this is asked again. "
        + text.literal(f"It serves {readers}, unless you make it the team's.")
    )
    right = st.text_area("The right answer", current.text if current else "", height=140)
    label = "Make it the team's. Everyone can then read this question too."
    for_team = st.checkbox(label, bool(current and current.for_team))
    if st.form_submit_button("Post correction", type="primary"):
        visit.wait(review.correct_answer(viewer, turn.id, right, for_team))
        controls.done("Correction queued.")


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
    saved = viewer.db.run(evaluations.saved_case_of, viewer, turn.id)
    st.caption(
        "`corvid eval agent --saved` asks this question again, with any correction, and checks "
        "the answer." + " Saving replaces this turn's case." * bool(saved)
    )
    # With a correction at hand, the tools that led to the wrong answer are not needed.
    is_corrected = viewer.db.run(review.correction_of, viewer, turn.id)
    called = [name for name in turn.tools.split(",") if name and not is_corrected]
    expected = "\n".join(one[0] for one in saved.expect_text) if saved else ""
    lines = st.text_area("A right answer contains", expected, placeholder="One phrase a line")
    tools = _pick_tools(viewer, "It calls", [n[0] for n in saved.expect_tools] if saved else called)
    category = st.text_input("Category", saved.category if saved else "saved", max_chars=40)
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
