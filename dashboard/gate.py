"""Slowing down whoever guesses at the password, and nobody else."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from hmac import compare_digest
from ipaddress import ip_network

from cachetools import TTLCache

from core.base.errors import CorvidError

log = logging.getLogger(__name__)

_FREE_TRIES = {"browser": 3, "network": 10, "everyone": 100}
_LONGEST_PAUSE_SECONDS = 30
_FORGIVEN_AFTER_SECONDS = 3600


@dataclass
class _Record:
    failures: int = 0
    closed_until: float = -math.inf


class Gate:
    """Wrong passwords count against a browser, then its network, then everyone.

    Only its free tries count against the next, so one browser never slows its neighbours, while
    dropping the cookie or changing address earns few new guesses. A browser that has signed in
    before answers for itself alone.
    """

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._lock = threading.Lock()
        self._records: TTLCache[tuple[str, str], _Record] = TTLCache(
            10_000, _FORGIVEN_AFTER_SECONDS, now
        )

    def enter(self, guess: str, password: str, browser: str, address: str, is_known: bool) -> None:
        keys = [("browser", browser)]
        keys += [] if is_known else [("network", _network_of(address)), ("everyone", "")]
        with self._lock:
            records = {key: self._records.get(key, _Record()) for key in keys}
            if (pause := max(one.closed_until for one in records.values()) - self._now()) > 0:
                raise CorvidError(f"Too many wrong passwords. Try again in {math.ceil(pause)} s.")
            if compare_digest(guess.encode(errors="replace"), password.encode()):
                self._records.pop(keys[0], None)
                return
            self._count(records)
        log.warning("Someone gave the dashboard a wrong password.")
        raise CorvidError("That is not the password.")

    def _count(self, records: dict[tuple[str, str], _Record]) -> None:
        is_free_try = True
        for key, record in records.items():
            free = _FREE_TRIES[key[0]]
            # Past its own limit every failure counts, or many slowed browsers would add up.
            if is_free_try or record.failures >= free:
                record.failures += 1
                if record.failures >= free:
                    pause = min(2 ** (record.failures - free + 1), _LONGEST_PAUSE_SECONDS)
                    record.closed_until = self._now() + pause
                self._records[key] = record
                is_free_try = record.failures <= free


def _network_of(address: str) -> str:
    """One IPv6 customer has a whole /64. Streamlit gives no address for this machine."""
    try:
        return str(ip_network((address, 32 if "." in address else 64), strict=False))
    except ValueError:
        return ""
