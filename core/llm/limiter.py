"""Decides when a call to one model may start, and with which key."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count

from core.llm.engine import Fault
from core.llm.rate_windows import Window
from core.llm.targets import Endpoint
from core.types.llm import Priority

RANKS: dict[Priority, int] = {"waiting": 0, "long": 1, "background": 2}
# The share of the minute's tokens that a call must leave for people who are waiting.
RESERVES: dict[Priority, float] = {"waiting": 0.0, "long": 0.35, "background": 0.5}
LONGEST_WAIT_SECONDS = 120.0
LONGEST_QUOTA_WAIT_SECONDS = 10.0
DAILY_PERIOD_SECONDS = 3600.0


@dataclass
class KeyState:
    used: int = 0  # the turn on which it was last handed out
    observed: int = 0  # the turn whose headers `windows` holds
    rests_until: float = 0.0
    out_of_quota: bool = False
    refused: bool = False
    windows: dict[str, Window] = field(default_factory=dict)


@dataclass(eq=False)
class Ticket:
    limiter: "Limiter"
    tokens: int
    priority: Priority
    identity: str
    deadline: float
    admitted: asyncio.Future[None] = field(default_factory=asyncio.Future)
    key: str = ""
    turn: int = 0
    counted: bool = False  # the provider's headers include this call

    def observe(self, headers: Mapping[str, str]) -> None:
        self.limiter.observe(self, headers)


class Limiter:
    """Holds calls back only as far as headers and refusals have told it to.

    Calls start by priority, and within a priority people take turns.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._label = endpoint.preset.label
        self._one_at_a_time = endpoint.preset.one_at_a_time
        self._keys = {key: KeyState() for key in endpoint.keys}
        self._queue: list[Ticket] = []
        self._running: set[Ticket] = set()
        self._last_turns: dict[str, int] = {}
        self._turns = count(1)
        self._timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def admit(
        self, tokens: int, priority: Priority, identity: str, patience_seconds: float = math.inf
    ) -> AsyncIterator[Ticket]:
        """Wait for room. Raises a `Fault` at once if the wait would be too long."""
        ticket = Ticket(self, tokens, priority, identity, time.monotonic() + patience_seconds)
        self._queue.append(ticket)
        try:
            self._dispatch()
            await ticket.admitted
            yield ticket
        finally:
            if ticket in self._queue:
                self._queue.remove(ticket)
            self._running.discard(ticket)
            # Not at once: the caller first has to report a refusal.
            asyncio.get_running_loop().call_soon(self._dispatch)

    def observe(self, ticket: Ticket, headers: Mapping[str, str]) -> None:
        now, state = time.monotonic(), self._keys[ticket.key]
        ticket.counted = True
        state.refused = False
        state.out_of_quota = state.out_of_quota and now < state.rests_until
        for unit in ("tokens", "requests"):
            if window := Window.read(headers, unit, now):
                known = state.windows.get(unit)
                overtaken = ticket.turn < state.observed
                if not (known and overtaken and known.level(now) < window.remaining):
                    state.windows[unit] = window
        state.observed = max(state.observed, ticket.turn)
        self._charge_other_keys(state, ticket.tokens, now)
        self._dispatch()

    def spend(self, tokens: int) -> None:
        """Count what came after a stream's headers: its answer, less any cached tokens."""
        for state in self._keys.values():
            if window := state.windows.get("tokens"):
                window.spend(tokens, time.monotonic())
        if tokens < 0:
            self._dispatch()

    def rest(self, key: str, seconds: float, *, out_of_quota: bool) -> None:
        state = self._keys[key]
        state.rests_until = max(state.rests_until, time.monotonic() + seconds)
        state.out_of_quota = out_of_quota

    def refuse(self, key: str) -> bool:
        """Set a bad key aside, and say whether another is left."""
        self._keys[key].refused = True
        return not all(state.refused for state in self._keys.values())

    @property
    def minute_tokens(self) -> int | None:
        limits = [s.windows["tokens"].limit for s in self._keys.values() if "tokens" in s.windows]
        return int(min(limits)) if limits and min(limits) < math.inf else None

    def quota_left(self) -> float:
        now = time.monotonic()
        return max(_quota_left(self._keys[key], now) for key in self._usable_keys())

    def _charge_other_keys(self, used: KeyState, tokens: int, now: float) -> None:
        """Keys of one organisation share an allowance. Assume so, until their own headers come."""
        told = used.windows.get("tokens")
        for state in self._keys.values():
            if told and state is not used and (window := state.windows.get("tokens")):
                window.spend(tokens, now)
                if not window.rate:
                    window.full_at = max(window.full_at, told.full_at)

    def _usable_keys(self) -> list[str]:
        return [key for key, state in self._keys.items() if not state.refused] or list(self._keys)

    def _dispatch(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._queue = [ticket for ticket in self._queue if not ticket.admitted.done()]
        while self._queue:
            ticket, now = min(self._queue, key=self._place), time.monotonic()
            delay, _, key = min(
                (self._delay(ticket, self._keys[key], now), self._keys[key].used, key)
                for key in self._usable_keys()
            )
            spent = self._keys[key].out_of_quota
            longest = LONGEST_QUOTA_WAIT_SECONDS if spent else LONGEST_WAIT_SECONDS
            if delay <= 0:
                self._start(ticket, key)
            elif delay == math.inf:
                return  # A running call's headers, or its end, will make room.
            elif delay > min(longest, ticket.deadline - now):
                ticket.admitted.set_exception(self._too_long(delay))
            else:
                self._timer = asyncio.get_running_loop().call_later(delay, self._dispatch)
                return
            self._queue.remove(ticket)
        if not self._running:
            self._last_turns.clear()

    def _place(self, ticket: Ticket) -> tuple[int, int]:
        return RANKS[ticket.priority], self._last_turns.get(ticket.identity, 0)

    def _delay(self, ticket: Ticket, state: KeyState, now: float) -> float:
        if self._one_at_a_time:
            rank = RANKS[ticket.priority]
            return math.inf if any(RANKS[t.priority] <= rank for t in self._running) else 0.0
        delays = [0.0, state.rests_until - now]
        uncounted = [running.tokens for running in self._running if not running.counted]
        if tokens := state.windows.get("tokens"):
            reserve = RESERVES[ticket.priority] * tokens.limit if tokens.limit < math.inf else 0
            needed = min(ticket.tokens + reserve, tokens.limit)
            delays.append(tokens.seconds_until(needed + sum(uncounted), now))
        if requests := state.windows.get("requests"):
            delays.append(requests.seconds_until(min(1, requests.limit) + len(uncounted), now))
        return max(delays)

    def _start(self, ticket: Ticket, key: str) -> None:
        ticket.key, ticket.turn = key, next(self._turns)
        self._keys[key].used = self._last_turns[ticket.identity] = ticket.turn
        self._running.add(ticket)
        ticket.admitted.set_result(None)

    def _too_long(self, delay: float) -> Fault:
        detail = f"The next call is possible in {math.ceil(delay)} s."
        if self.quota_left() < 0.002:
            return Fault("quota", f"{self._label}'s allowance is used up for now.", detail, delay)
        return Fault("limited", f"{self._label} is at its rate limit right now.", detail, delay)


def _quota_left(state: KeyState, now: float) -> float:
    if state.out_of_quota and now < state.rests_until:
        return 0.0
    daily = [window for window in state.windows.values() if window.period > DAILY_PERIOD_SECONDS]
    shares = [window.level(now) / window.limit for window in daily if window.limit < math.inf]
    return max(0.0, min(shares, default=1.0))
