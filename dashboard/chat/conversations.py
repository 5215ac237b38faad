"""Which conversation is open, and the list of past ones."""

import re
from secrets import token_hex

import streamlit as st

from core.admin.insight import conversations
from core.admin.insight.viewer import Viewer
from dashboard import text

_ID = re.compile(r"[0-9a-f]{12}")
_UNNAMED = "earlier"  # in an address, the conversation from before they had ids
_LISTED = 20
_TITLE_CHARACTERS = 60


def current() -> str:
    """The one in the address, or else the one that this tab last had open."""
    named = st.query_params.get("chat", "")
    if named == _UNNAMED or _ID.fullmatch(named):
        st.session_state["chat_id"] = "" if named == _UNNAMED else named
    return str(st.session_state.setdefault("chat_id", token_hex(6)))


def open_chat(chat_id: str) -> None:
    st.session_state.pop("turns_shown", None)
    st.query_params["chat"] = chat_id or _UNNAMED


def open_new() -> None:
    open_chat(token_hex(6))


def keep_in_address(chat_id: str) -> None:
    if "chat" not in st.query_params:
        st.query_params["chat"] = chat_id or _UNNAMED


def show_list(viewer: Viewer, open_id: str) -> None:
    most = st.session_state.get("chats_listed", _LISTED)
    found = viewer.db.run(conversations.latest, viewer, most + 1)
    if not found:
        return
    with st.sidebar, st.container(key="conversations", gap=None):
        text.show(text.quiet("Conversations"))
        for one in found[:most]:
            st.button(
                text.literal(one.title[:_TITLE_CHARACTERS] or "(no text)"),
                f"chat-{'open' if one.id == open_id else 'past'}-{one.id}",
                help=text.when(one.last_at),
                type="tertiary",
                width="stretch",
                wrap=False,
                on_click=open_chat,
                args=(one.id,),
            )
        if len(found) > most:
            more = {"chats_listed": most + _LISTED}
            st.button("Older", type="tertiary", on_click=st.session_state.update, args=(more,))
