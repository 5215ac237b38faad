"""What pages share: the process's services, and the visit of the admin at this browser."""

import asyncio
import threading
from collections.abc import Coroutine
from dataclasses import dataclass, field
from secrets import token_urlsafe
from typing import Any, TypeVar

import streamlit as st
from cachetools import TTLCache

from core.admin.insight.viewer import Viewer
from core.app.services import Services
from core.settings import load_settings

Result = TypeVar("Result")

COOKIE = "corvid_visit"

_VISIT_SECONDS = 12 * 3600


@dataclass
class Visit:
    """It begins at sign-in and outlives a reload, which Streamlit's session does not."""

    typed: set[str] = field(default_factory=set)  # the turns that this browser sent from Chat
    chat: list[str] = field(default_factory=list)  # those still on its screen


class _Process:
    def __init__(self) -> None:
        self.services = Services(load_settings())
        self.visits: TTLCache[str, Visit] = TTLCache(1000, _VISIT_SECONDS)
        self.lock = threading.Lock()
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()


@st.cache_resource(show_spinner=False)
def _process() -> _Process:
    return _Process()


def password() -> str | None:
    secret = _process().services.settings.admin_password
    return secret.get_secret_value() if secret else None


def begin() -> Visit:
    with _process().lock:
        return _process().visits.setdefault(_browser(), Visit())


def end() -> None:
    with _process().lock:
        _process().visits.pop(_browser(), None)
    st.session_state.clear()


def current() -> Visit | None:
    """None until the password is given, if there is one."""
    if password() is None:
        return begin()
    return of_cookie(_browser())


def of_cookie(cookie: str) -> Visit | None:
    with _process().lock:
        return _process().visits.get(cookie)


def required() -> Visit:
    if (visit := current()) is None:
        st.rerun()  # the whole app, which asks for the password
    return visit


def viewer() -> Viewer:
    """The only way from a page to data, so fragments and dialogs are behind the password too."""
    typed = required().typed
    known: Viewer | None = st.session_state.get("viewer")
    if known is None or known.typed is not typed:
        known = st.session_state["viewer"] = Viewer(_process().services, typed)
    return known


def wait(step: Coroutine[Any, Any, Result]) -> Result:
    """Run core's async code, on the one loop that its clients are bound to."""
    return asyncio.run_coroutine_threadsafe(step, _process().loop).result()


def _browser() -> str:
    cookie = st.context.cookies.get(COOKIE)
    if isinstance(cookie, str) and cookie:
        return cookie
    return str(st.session_state.setdefault("without_cookie", token_urlsafe()))
