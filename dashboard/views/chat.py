"""Chat: talk to Corvid, with each answer's trace beside it."""

from datetime import datetime
from operator import itemgetter

import streamlit as st

from core.admin.insight import chat, traces
from core.admin.insight.conversations import Exchange, exchanges
from core.admin.insight.traces import Trace
from core.admin.insight.viewer import Viewer
from dashboard import text, visit, waiting
from dashboard.chat import composer, conversations, messages, welcome
from dashboard.trace import checks, steps
from dashboard.visit import CommandReply

_SHOWN_AT_FIRST = 30


def show() -> None:
    viewer, here = visit.viewer(), conversations.current()
    most = st.session_state.get("turns_shown", _SHOWN_AT_FIRST)
    said = viewer.db.run(exchanges, viewer, here, most + 1)
    commands = [one for one in visit.required().command_replies if one.chat_id == here]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Chat", anchor=False)
        if said or commands:
            st.button(
                "New chat", icon=":material/add:", type="tertiary", on_click=conversations.open_new
            )
    waiting.warn_if_stopped(viewer, "messages wait for their answer")
    _notices(viewer)
    conversations.show_list(viewer, here)
    composer.show()
    if len(said) > most:
        more = {"turns_shown": most + _SHOWN_AT_FIRST}
        st.button("Show earlier", type="tertiary", on_click=st.session_state.update, args=(more,))
    if said or commands:
        _conversation(viewer, said[-most:], commands)
    else:
        welcome.show(viewer, composer.send_first)


def _conversation(viewer: Viewer, said: list[Exchange], commands: list[CommandReply]) -> None:
    # Turns run in order, so the first that has not ended is the one being worked on.
    watched = ([one for one in said if one.turn.status == "running"] or said[::-1])[:1]
    trace = viewer.db.run(traces.trace, viewer, watched[0].turn.id) if watched else None
    if trace and trace.turn.status != watched[0].turn.status:
        st.rerun()  # it ended between the two reads
    timeline: list[tuple[datetime, Exchange | CommandReply]] = [
        *((one.turn.created_at, one) for one in said),
        *((one.at, one) for one in commands),
    ]
    conversation, beside = st.columns([3, 2], gap="large")
    with conversation:
        for number, (_, one) in enumerate(sorted(timeline, key=itemgetter(0))):
            if isinstance(one, Exchange):
                messages.show_exchange(viewer, one, trace if one is watched[0] else None)
            else:
                messages.show_command(one, number)
    if trace and not trace.turn.erased:
        with beside, st.container(key="live"):
            _live_trace(trace)


def _notices(viewer: Viewer) -> None:
    if due := viewer.db.run(chat.notices, viewer):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            text.show(*map(text.prose, due))
            st.button("Dismiss", type="tertiary", on_click=chat.dismiss_notices, args=(viewer,))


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
