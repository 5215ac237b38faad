"""The messages of a conversation."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.admin.insight import activity, chat, conversations, traces
from core.admin.insight.conversations import Exchange
from core.admin.insight.traces import Trace
from core.admin.insight.viewer import Viewer
from core.agent.approval import describe_call
from core.store import dashboard
from core.store.turns import TurnRecord
from core.types.events import ToolStarted
from core.types.outlet import Button
from dashboard import rows, text, visit, waiting
from dashboard.chat import composer
from dashboard.chat.welcome import BIRD, is_embedded
from dashboard.visit import CommandReply

_DRAFT_POLL_SECONDS = 0.25
_PICTURES = ("image/png", "image/jpeg")
_IN_FOOTER = ("good", "bad", "why")


def show_exchange(viewer: Viewer, exchange: Exchange, trace: Trace | None) -> None:
    """Only the turn that is watched has its `trace`."""
    turn = exchange.turn
    if turn.erased:
        text.show(text.block("withheld", "This exchange is forgotten."))
        return
    with _from_person():
        names = (text.tag(one.name, "accent") for one in exchange.files if not one.is_reply)
        text.show(turn.question and text.plain(turn.question), *names)
    with _from_corvid():
        if turn.status == "running":
            _in_progress(viewer, turn, trace)
        elif turn.status == "failed":
            _failure(turn)
        else:
            _answer(viewer, exchange)


def show_command(said: CommandReply, number: int) -> None:
    reply = said.reply
    with _from_person():
        text.show(text.plain(said.typed))
    with _from_corvid():
        text.show(text.prose(reply.text), text.quiet(reply.note))
        for position, file in enumerate([reply.file] if reply.file else []):
            _download(file.name, file.data, f"file_{number}_{position}")
        _buttons(reply.buttons, str(number))


def _from_person() -> DeltaGenerator:
    return st.chat_message("user", avatar=":material/person:")


def _from_corvid() -> DeltaGenerator:
    return st.chat_message("assistant", avatar=BIRD)


def _in_progress(viewer: Viewer, turn: TurnRecord, trace: Trace | None) -> None:
    if trace is None:
        text.show(text.block("pulse", "Waiting for its turn…"))
    elif asked := viewer.db.run(conversations.awaited_approval, trace):
        text.show(text.prose(describe_call(asked.name, asked.arguments)))
        choices = (Button(name, name.lower(), asked.call_key) for name in ("Approve", "Deny"))
        _buttons(choices, turn.id)
        waiting.redraw_when(lambda: viewer.db.run(traces.has_grown, trace))
    else:
        _stream(trace, _doing(viewer, trace), waiting.is_running(viewer))
    stop = partial(chat.stop, viewer, turn.id)
    st.button("Stop", f"stop_{turn.id}", type="tertiary", icon=":material/stop:", on_click=stop)


@st.fragment(run_every=_DRAFT_POLL_SECONDS)
def _stream(trace: Trace, doing: str, was_running: bool) -> None:
    """Only the draft is drawn again, until the trace beside it has something new."""
    viewer = visit.viewer()
    if viewer.db.run(traces.has_grown, trace) or waiting.is_running(viewer) != was_running:
        st.rerun()
    # The stored draft is cleared a moment before the turn ends, so the last one is held on to.
    held_for, held = st.session_state.get("draft", ("", ""))
    draft = viewer.db.run(conversations.draft, trace.turn.id) or held * (held_for == trace.turn.id)
    st.session_state["draft"] = (trace.turn.id, draft)
    text.show(text.block("draft", text.prose(draft)) if draft else text.block("pulse", doing))


def _doing(viewer: Viewer, trace: Trace) -> str:
    last = trace.events[-1] if trace.events else None
    if isinstance(last, ToolStarted):
        return last.status or f"Using {last.name}…"
    if last and is_embedded(viewer) and not viewer.db.run(activity.models_used):
        return "Thinking… On first use, the embedded model takes some minutes to download and load."
    return "Thinking…"


def _failure(turn: TurnRecord) -> None:
    if turn.corrected:
        text.show(text.prose(turn.answer), text.quiet("Corrected by an admin"))
        return
    st.error(text.literal(turn.answer or turn.error or ""), icon=":material/error:")
    with st.container(horizontal=True, vertical_alignment="center"):
        retry = partial(composer.retry, turn.id)
        st.button("Retry", f"retry_{turn.id}", icon=":material/refresh:", on_click=retry)
        _trace_link(turn)


def _answer(viewer: Viewer, exchange: Exchange) -> None:
    turn, key = exchange.turn, f"thumb_{exchange.turn.id}"
    text.show(text.prose(turn.answer), text.quiet(exchange.note))
    for file in (one for one in exchange.files if one.is_reply):
        read = partial(_file_data, viewer, file.id)
        if file.media_type in _PICTURES and (picture := read()):
            st.image(picture, alt=file.name)
        _download(file.name, read, file.id)
    _buttons((one for one in exchange.buttons if one.action not in _IN_FOOTER), turn.id)

    def rate() -> None:
        chat.rate(viewer, turn.id, {0: -1, 1: 1}.get(st.session_state[key]))

    with st.container(horizontal=True, vertical_alignment="center"):
        given = None if turn.feedback is None else int(turn.feedback > 0)
        st.feedback(key=key, default=given, on_change=rate)
        _trace_link(turn)


def _file_data(viewer: Viewer, file_id: str) -> bytes:
    return viewer.db.run(dashboard.file_data, file_id) or b""


def _download(name: str, data: bytes | Callable[[], bytes], key: str) -> None:
    icon = ":material/download:"
    st.download_button(text.literal(name), data, name, key=key, icon=icon, on_click="ignore")


def _buttons(buttons: Iterable[Button], owner: str) -> None:
    if shown := list(buttons):
        with st.container(horizontal=True):
            for position, button in enumerate(shown):
                key = f"press_{owner}_{position}"
                st.button(text.literal(button.label), key, on_click=composer.press, args=(button,))


def _trace_link(turn: TurnRecord) -> None:
    st.page_link(rows.TRACES, label=":small[Full trace]", query_params={"turn": turn.id})
