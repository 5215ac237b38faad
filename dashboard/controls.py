"""The widgets that several pages share."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import streamlit as st

from core.insight.sql import MAX_SEARCH_CHARACTERS
from core.insight.viewer import Viewer
from dashboard import text

# A filter is in the address, and is still set on coming back from a trace.
IN_URL: dict[str, Any] = {"bind": "query-params", "persist_state": "session"}


def search_box(hint: str, key: str) -> str:
    typed = st.text_input(
        hint,
        key=key,
        placeholder=hint,
        icon=":material/search:",
        label_visibility="collapsed",
        **IN_URL,
    )
    return str(typed or "").strip()[:MAX_SEARCH_CHARACTERS]


def choice(
    label: str, key: str, options: Sequence[str], hint: str = "Any", labelled: bool = False
) -> str | None:
    chosen: str | None = st.selectbox(
        label,
        options,
        index=None,
        key=key,
        placeholder=hint,
        label_visibility="visible" if labelled else "collapsed",
        width=300 if labelled else 170,
        **IN_URL,
    )
    return chosen


def lazy_tabs(names: Sequence[str], key: str = "tab") -> str:
    """The name of the open tab, so that the others cost nothing."""
    tabs = st.tabs(names, key=key, on_change="rerun", bind="query-params")
    return next((name for name, tab in zip(names, tabs, strict=True) if tab.open), names[0])


def page_of(name: str) -> int:
    return int(st.session_state.get(f"{name}_page", 1))


def pager(name: str, pages: int) -> None:
    if pages > 1:
        st.pagination(pages, key=f"{name}_page")


def reveal_button(
    viewer: Viewer,
    subject: str,
    label: str,
    owner: str = "",
    kind: Literal["secondary", "tertiary"] = "secondary",
) -> None:
    if subject not in viewer.revealed:
        st.button(
            label,
            icon=":material/visibility:",
            type=kind,
            help="The audit log records this.",
            on_click=viewer.reveal,
            args=(subject, owner),
        )


def private_notice(viewer: Viewer, why: str, subject: str, owner: str = "") -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f":material/lock: {why}", width="stretch")
        reveal_button(viewer, subject, "Reveal", owner)


def download(label: str, data: Callable[[], bytes], name: str) -> None:
    icon = ":material/download:"
    st.download_button(label, data, name, icon=icon, type="tertiary", on_click="ignore")


def no_turns_yet(promise: str) -> None:
    text.empty("No turns yet", f"{promise} Say something in Chat, or on Discord or Slack.")
