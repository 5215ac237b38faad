"""Chat: talk to Corvid, with each answer's trace beside it."""

from pathlib import Path

import streamlit as st

from core.admin.insight import activity, chat, traces, turns
from core.admin.insight.traces import Trace
from core.admin.insight.viewer import Viewer
from core.llm.targets import resolve_roles
from core.store.turns import TurnRecord
from core.types.events import ToolStarted
from dashboard import controls, rows, text, visit, waiting
from dashboard.trace import checks, steps

_BIRD = str(Path(__file__).parent.parent / "assets" / "icon.svg")
_MOST_SHOWN = 30
_STARTERS = {
    "What is 15% of 2850?": "calculate",
    "Convert 72 °F to Celsius": "swap_horiz",
    "What time is it in Tokyo?": "schedule",
    "I keep bees, and I live in Ghent.": "neurology",
}


def show() -> None:
    viewer, sent = visit.viewer(), st.session_state.setdefault("sent", [])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Chat", anchor=False)
        if sent:
            st.button("New chat", icon=":material/add:", type="tertiary", on_click=sent.clear)
    waiting.warn_if_stopped(viewer, "messages wait for their answer")
    _notices(viewer)
    if typed := st.chat_input("Message Corvid") or st.session_state.pop("starter", None):
        with controls.reporting():
            sent += filter(None, [visit.wait(chat.send(viewer, typed, afresh=not sent))])
    said = [row.turn for row in viewer.db.run(turns.by_ids, viewer, sent[-_MOST_SHOWN:])]
    if not said:
        _welcome(viewer)
        return
    # Turns run in order, so the first that has not ended is the one being worked on.
    watched = next((turn for turn in said if turn.status == "running"), said[-1])
    trace = viewer.db.run(traces.trace, viewer, watched.id)
    conversation, beside = st.columns([3, 2], gap="large")
    with conversation:
        for turn in said:
            if trace and turn is watched:
                _exchange(viewer, trace.turn, trace)
            else:
                _exchange(viewer, turn, None)
    if trace:
        with beside, st.container(key="live"):
            _live_trace(trace)
        if watched.status == "running":
            _follow(viewer, trace)


def _notices(viewer: Viewer) -> None:
    if due := viewer.db.run(chat.notices, viewer):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            text.show(*map(text.prose, due))
            st.button("Dismiss", type="tertiary", on_click=chat.dismiss_notices, args=(viewer,))


def _follow(viewer: Viewer, trace: Trace) -> None:
    was_running = waiting.is_running(viewer)
    waiting.redraw_when(
        lambda: (
            trace.turn.status != "running"
            or viewer.db.run(traces.has_grown, trace)
            or waiting.is_running(viewer) != was_running
        )
    )


def _welcome(viewer: Viewer) -> None:
    st.space("large")
    with st.container(horizontal_alignment="center"):
        st.image(_BIRD, width=56)
        st.header("Ask Corvid something", anchor=False, text_alignment="center")
        st.caption(
            "It uses tools, reads your documents and remembers what you tell it. "
            "You will see each step beside the answer.",
            text_alignment="center",
        )
        with st.grid(2, width=620):
            for question, icon in _STARTERS.items():
                st.button(
                    question,
                    icon=f":material/{icon}:",
                    width="stretch",
                    on_click=st.session_state.update,
                    kwargs={"starter": question},
                )
        if _is_embedded(viewer):
            st.space("small")
            st.caption(
                "The embedded model is small and slow. `corvid setup` connects Groq for better "
                "answers, and Discord or Slack.",
                text_alignment="center",
            )


def _is_embedded(viewer: Viewer) -> bool:
    return resolve_roles(viewer.deps.settings.llm)["action"].endpoint.provider == "embedded"


def _exchange(viewer: Viewer, turn: TurnRecord, trace: Trace | None) -> None:
    if turn.erased:
        text.show(text.block("withheld", "This exchange is forgotten."))
        return
    with st.chat_message("user", avatar=":material/person:"):
        text.show(text.plain(turn.question))
    with st.chat_message("assistant", avatar=_BIRD):
        if turn.status == "running":
            text.show(text.block("pulse", _doing(viewer, trace)))
            if st.button("Stop", f"stop_{turn.id}", type="tertiary", icon=":material/stop:"):
                chat.stop(viewer, turn.id)
        else:
            text.show(text.prose(turn.answer), checks.report(trace) if trace else "")
            _footer(viewer, turn)


def _doing(viewer: Viewer, trace: Trace | None) -> str:
    last = trace.events[-1] if trace and trace.events else None
    if isinstance(last, ToolStarted):
        return last.status or f"Using {last.name}…"
    if last and _is_embedded(viewer) and not viewer.db.run(activity.models_used):
        return "Thinking… On first use, the embedded model takes some minutes to download and load."
    return "Thinking…"


def _footer(viewer: Viewer, turn: TurnRecord) -> None:
    key = f"thumb_{turn.id}"

    def rate() -> None:
        chat.rate(viewer, turn.id, {0: -1, 1: 1}.get(st.session_state[key]))

    with st.container(horizontal=True, vertical_alignment="center"):
        given = None if turn.feedback is None else int(turn.feedback > 0)
        st.feedback(key=key, default=given, on_change=rate)
        st.page_link(rows.TRACES, label=":small[Full trace]", query_params={"turn": turn.id})


def _live_trace(trace: Trace) -> None:
    turn = trace.turn
    with st.card("How it got there", height="content"):
        text.show(steps.waterfall(trace) or text.quiet("Waiting for the first step."))
        text.show(text.block("evidence", steps.evidence_list(trace.evidence)))
        if turn.status != "running":
            if turn.score is not None:
                text.show(checks.scores(trace))
            tokens = text.counted(turn.prompt_tokens + turn.completion_tokens, "token")
            text.show(checks.verdict(trace))
            text.show(text.quiet(turn.model, text.duration(turn.latency_ms), tokens))


if __name__ == "__main__":
    show()
