"""The box to type in. What is refused stays in it."""

from collections.abc import Callable, Sequence

import streamlit as st

from core.admin.insight import chat
from core.admin.insight.chat import Attached
from core.admin.insight.conversations import exchanges
from core.base.errors import CorvidError
from core.types.outlet import Button, Reply
from dashboard import text, visit
from dashboard.chat import conversations
from dashboard.visit import CommandReply

_BOX = "message"


def show() -> None:
    above = st.bottom.container()  # always there, so that the box keeps its place and its text
    st.chat_input("Message Corvid", key=_BOX, accept_file="multiple", on_submit=_submit)
    if refusal := st.session_state.pop("refusal", None):
        above.error(text.literal(refusal))
    if held := st.session_state.get("held_files"):
        with above.container(horizontal=True, vertical_alignment="center"):
            text.show(text.quiet("Still attached", *(one.name for one in held)))
            st.button("Remove", type="tertiary", on_click=held.clear)


def send(typed: str, files: Sequence[Attached] = ()) -> None:
    viewer = visit.viewer()
    if chat.asks_for_new_chat(viewer, typed):
        conversations.open_new()
    elif not _attempt(typed, lambda here: visit.wait(chat.send(viewer, here, typed, files))):
        # A page can put text back in the box, but not files.
        st.session_state.update({_BOX: typed, "held_files": list(files)})


def send_first(typed: str) -> None:
    """Streamlit can report one click twice, when it lands while the page is being drawn."""
    viewer = visit.viewer()
    if not viewer.db.run(exchanges, viewer, conversations.current(), 1):
        send(typed)


def retry(turn_id: str) -> None:
    _attempt("", lambda _: visit.wait(chat.retry(visit.viewer(), turn_id)))


def press(button: Button) -> None:
    _attempt(button.label, lambda here: visit.wait(chat.press(visit.viewer(), here, button)))


def _submit() -> None:
    given = st.session_state[_BOX]
    files = [Attached(one.name, one.type, one.getvalue()) for one in given.files]
    send(given.text, [*st.session_state.pop("held_files", []), *files])


def _attempt(typed: str, step: Callable[[str], Reply | None]) -> bool:
    """Run a step in the open conversation, and keep its reply or its refusal to show."""
    here, at = conversations.current(), visit.viewer().deps.clock.now()
    replies = visit.required().command_replies
    try:
        reply = step(here)
    except CorvidError as error:
        st.session_state["refusal"] = str(error)
        return False
    if reply:
        replies.append(CommandReply(here, at, visit.viewer().deps.redact(typed), reply))
    conversations.keep_in_address(here)
    return True
