"""The widgets that several pages share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.admin.insight import activity, evaluations
from core.admin.insight.periods import Period
from core.admin.insight.sql import MAX_SEARCH_CHARACTERS
from core.admin.insight.turns import Filters
from core.admin.insight.viewer import Viewer
from core.base.errors import CorvidError
from core.types.messages import PLATFORMS
from dashboard import text

# A filter is in the address, and is still set on coming back from a trace.
IN_URL: dict[str, Any] = {"bind": "query-params", "persist_state": "session"}

_PERIODS = {"24 hours": 1, "7 days": 7, "30 days": 30, "90 days": 90}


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


def with_linked(key: str, options: Sequence[str]) -> list[str]:
    """The options, with the one that the address names. Streamlit would drop an unknown one."""
    linked = (st.query_params.get(key), st.session_state.get(key))
    return [*dict.fromkeys([*options, *(one for one in linked if one and one.isprintable())])]


def heading_with_period(viewer: Viewer, title: str) -> tuple[Period, Filters]:
    kept = viewer.deps.settings.trace_retention_days
    periods = [name for name, days in _PERIODS.items() if days <= max(kept, 30)]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False)
        platform = choice("Platform", "on", PLATFORMS, "All platforms")
        models = {*viewer.db.run(activity.models_used), *viewer.db.run(evaluations.models_run)}
        model = choice("Model", "model", with_linked("model", sorted(models)), "All models")
        name = switch("Period", "period", periods, "7 days")
    period = Period.last(_PERIODS[name], text.local(viewer.deps.clock.now()))
    return period, Filters(since=period.start, platform=platform, model=model)


def switch(label: str, key: str, options: Sequence[str], default: str) -> str:
    chosen: str = st.segmented_control(
        label,
        options,
        default=default,
        required=True,
        key=key,
        label_visibility="collapsed",
        **IN_URL,
    )
    return chosen


def lazy_tabs(names: Sequence[str], key: str = "tab") -> str:
    """The name of the open tab, so that the others cost nothing."""
    tabs = st.tabs(names, key=key, on_change="rerun", bind="query-params")
    return next((name for name, tab in zip(names, tabs, strict=True) if tab.open), names[0])


def row(key: object) -> DeltaGenerator:
    """A line of a list, with its buttons at the end."""
    return st.container(key=f"line-{key}", horizontal=True, vertical_alignment="center")


def page_of(name: str, view: object = None) -> int:
    """The chosen page of a list. It is the first again whenever `view` changes."""
    key = f"{name}_page"
    if st.session_state.get(f"{name}_view", view) != view:
        st.session_state[key] = 1
    st.session_state[f"{name}_view"] = view
    linked = st.query_params.get(key, "")
    return int(st.session_state.get(key) or (linked.isdecimal() and int(linked[:6])) or 1)


def pager(name: str, pages: int) -> None:
    if pages > 1:
        st.pagination(pages, key=f"{name}_page", **IN_URL)


def reveal_button(
    viewer: Viewer,
    subject: str,
    label: str,
    owner: str = "",
    kind: Literal["secondary", "tertiary"] = "secondary",
    key: str | None = None,
) -> None:
    if subject not in viewer.revealed:
        st.button(
            label,
            key,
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


@contextmanager
def action(label: str, key: str, icon: str, **options: Any) -> Iterator[bool]:
    """A popover, and whether it is open. It shows an expected error, and `done` closes it."""
    key = f"{key}_{st.session_state.get('actions_done', 0)}"
    box = st.popover(label, icon=f":material/{icon}:", key=key, on_change="rerun", **options)
    with box, reporting():
        yield bool(box.open)


@contextmanager
def reporting() -> Iterator[None]:
    try:
        yield
    except CorvidError as error:
        st.error(text.literal(str(error)))


def done(news: str) -> None:
    """Draw the page afresh, and say what happened."""
    st.session_state["actions_done"] = st.session_state.get("actions_done", 0) + 1
    st.session_state["news"] = news
    st.rerun()


def show_news() -> None:
    if news := st.session_state.pop("news", None):
        st.toast(text.literal(news), icon=":material/check:")
