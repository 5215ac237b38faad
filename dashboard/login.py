"""The password form."""

import logging
import math
import threading
import time
from collections.abc import Callable
from hmac import compare_digest

import streamlit as st

from core.base.errors import CorvidError
from dashboard import visit

log = logging.getLogger(__name__)

_FREE_TRIES = 3
_LONGEST_PAUSE_SECONDS = 30


class Gate:
    """One for the process, so a new tab or address earns no new guesses."""

    def __init__(self, password: str, now: Callable[[], float] = time.monotonic) -> None:
        self._password = password.encode()
        self._now = now
        self._lock = threading.Lock()
        self._failures = 0
        self._closed_until = now()

    def enter(self, guess: str) -> None:
        with self._lock:
            if (pause := self._closed_until - self._now()) > 0:
                raise CorvidError(f"Too many wrong passwords. Try again in {math.ceil(pause)} s.")
            if compare_digest(guess.encode(errors="replace"), self._password):
                self._failures = 0
                return
            self._failures += 1
            if self._failures >= _FREE_TRIES:
                pause = min(2 ** (self._failures - _FREE_TRIES + 1), _LONGEST_PAUSE_SECONDS)
                self._closed_until = self._now() + pause
        log.warning("Someone gave the dashboard a wrong password.")
        raise CorvidError("That is not the password.")


@st.cache_resource(show_spinner=False)
def _gate() -> Gate:
    return Gate(visit.password() or "")


def show() -> None:
    st.space("xlarge")
    with st.container(horizontal_alignment="center"), st.form("login", width=380):
        st.title("Corvid", anchor=False)
        guess = st.text_input("Admin password", type="password", autocomplete="current-password")
        if st.form_submit_button("Sign in", type="primary", width="stretch"):
            try:
                _gate().enter(guess)
            except CorvidError as error:
                st.error(str(error))
            else:
                visit.begin()
                st.rerun()
