"""What pages share: the process's services, and the visit of the admin at this browser."""

import asyncio
import threading
from collections import deque
from collections.abc import Coroutine
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from secrets import token_urlsafe
from typing import Any, TypeVar

import streamlit as st
from cachetools import TTLCache

from core.admin.insight.viewer import Admin, Viewer
from core.app.services import Services
from core.settings import Settings, load_settings
from core.store import dashboard
from core.types.outlet import Reply
from core.web.binding import asks_sign_in
from dashboard import oidc

Result = TypeVar("Result")

VISIT_COOKIE = "corvid_visit"  # lasts until the browser is closed
BROWSER_COOKIE = "corvid_browser"  # lasts, and lets nobody in
LOCK = threading.Lock()  # each tab runs in a thread of its own

_VISIT_SECONDS = 12 * 3600
_SIGN_OUT_POLL_SECONDS = 1


@dataclass(frozen=True)
class CommandReply:
    """It can list someone's memories, so it is never stored, where forgetting would miss it."""

    chat_id: str
    at: datetime
    typed: str
    reply: Reply


@dataclass
class Visit:
    """It begins at sign-in and outlives a reload, which Streamlit's session does not."""

    admin: Admin
    claims: oidc.Claims | None  # None without OpenID Connect
    command_replies: deque[CommandReply] = field(default_factory=lambda: deque(maxlen=50))


class _Process:
    def __init__(self) -> None:
        self.services = Services(load_settings())
        self.visits: TTLCache[str, Visit] = TTLCache(1000, _VISIT_SECONDS)
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()


@st.cache_resource(show_spinner=False)
def _process() -> _Process:
    return _Process()


def settings() -> Settings:
    return _process().services.settings


def begin(claims: oidc.Claims | None = None) -> Visit:
    """Raises `CorvidError` if the claims are not an admin's."""
    services = _process().services
    if claims is None:
        admin = Admin.of_browser(services.db.run(dashboard.number_browser, browser()))
    else:
        admin = oidc.admit(claims, settings().oidc.admins, services.clock.now().timestamp())
    if asks_sign_in(settings()):
        Viewer(services, admin).record_sign_in()
    with LOCK:
        visit = _process().visits[cookie(VISIT_COOKIE)] = Visit(admin, claims)
    return visit


def end() -> None:
    with LOCK:
        visit = _process().visits.pop(cookie(VISIT_COOKIE), None)
    if visit and visit.claims:
        st.logout()


def current() -> Visit | None:
    """None until they sign in, if that is asked for."""
    visit = of_cookie(cookie(VISIT_COOKIE))
    if visit is None:
        return None if asks_sign_in(settings()) else begin()
    if visit.claims is None:
        return visit
    is_theirs = st.user.get("sub") == visit.claims["sub"]
    return visit if is_theirs and oidc.admin_of(visit.claims, settings().oidc.admins) else None


def of_cookie(value: str) -> Visit | None:
    with LOCK:
        return _process().visits.get(value)


def required() -> Visit:
    if (visit := current()) is None:
        st.rerun()  # the whole app, which asks them to sign in
    return visit


def viewer() -> Viewer:
    """The only way from a page to data, so fragments and dialogs are behind the sign-in too."""
    admin = required().admin
    known: Viewer | None = st.session_state.get("viewer")
    if known and known.admin is not admin:  # what the last visit left in this tab is not theirs
        for key in set(st.session_state) - {VISIT_COOKIE, BROWSER_COOKIE}:
            del st.session_state[key]
        known = None
    if known is None:
        known = st.session_state["viewer"] = Viewer(_process().services, admin)
    return known


@st.fragment(run_every=_SIGN_OUT_POLL_SECONDS)
def clear_when_over(visit: Visit) -> None:
    """A sign-out in another tab, or the end of the visit, takes the page off this one too."""
    if current() is not visit:
        st.rerun()


def wait(step: Coroutine[Any, Any, Result]) -> Result:
    """Run core's async code, on the one loop that its clients are bound to."""
    return asyncio.run_coroutine_threadsafe(step, _process().loop).result()


def cookie(name: str) -> str:
    value = st.context.cookies.get(name)
    if isinstance(value, str) and value:
        return value
    return str(st.session_state.setdefault(name, token_urlsafe()))


def browser() -> str:
    return sha256(cookie(BROWSER_COOKIE).encode(errors="replace")).hexdigest()


def is_known_browser() -> bool:
    return _process().services.db.run(dashboard.find_browser, browser()) is not None
