"""Making up for a gap in a platform's events: after a start, or a lost session."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Protocol

from sqlmodel import Session

from core.chat.deps import ChatDeps
from core.chat.intake import attention, recheck
from core.history import indexing
from core.store import controls, seen_messages
from core.store.database import DatabaseUnavailable
from core.store.seen_messages import SeenMessage
from core.types.messages import Message, Place
from core.types.outlet import Undeliverable

log = logging.getLogger(__name__)

ANSWERED_WITHIN = timedelta(days=1)
# Longer than either platform's socket takes to count as silent.
_BEAT_SECONDS = 30
_MENTION_ADDED_WITHIN = timedelta(hours=1)
_CLOCK_SKEW = timedelta(seconds=30)
_PATIENCE_SECONDS = 1.5  # half of the time that Slack allows for an acknowledgement
_LONGEST_PAUSE_SECONDS = 300
_SWEPT_AT_ONCE = 1000


class ReadPace:
    """So many reads in any minute, of which the first need not wait."""

    def __init__(self, per_minute: int) -> None:
        self._starts: deque[float] = deque(maxlen=per_minute)

    async def wait(self) -> None:
        starts, start = self._starts, time.monotonic()
        if starts:
            start = max(start, starts[-1] + 0.05)
        if len(starts) == starts.maxlen:
            start = max(start, starts[0] + 60)
        starts.append(start)
        await asyncio.sleep(start - time.monotonic())


@dataclass(frozen=True)
class Gap:
    since: datetime
    until: datetime
    pace: ReadPace  # to be waited for before each call but a place's first
    used: list[SeenMessage]  # a message from each place where Corvid was asked, the latest first

    @property
    def read_from(self) -> datetime:
        """Neither platform lists edits, and a forgotten mention is added soon."""
        return self.since - _MENTION_ADDED_WITHIN


class MissedMessages(Protocol):
    """A platform's part."""

    def places(self, gap: Gap) -> AsyncIterator[Place]:
        """Where something may have been written, the likeliest first."""

    async def replay(self, place: Place, gap: Gap) -> None:
        """Hand over, in order, what people have written there since `gap.read_from`."""


class CatchUp:
    def __init__(self, deps: ChatDeps, platform: str) -> None:
        self._deps = deps
        self._platform = platform
        self._pace = ReadPace(deps.outlets[platform].reader.reads_per_minute)
        self._gap: Gap | None = None
        self._noted = asyncio.Event()
        self._noted.set()
        self._missed: MissedMessages | None = None  # until all of them are handed over
        self._replays: dict[str, asyncio.Task[bool]] = {}
        self._running: asyncio.Task[None] | None = None

    async def note_gap(self) -> None:
        """Events have been missed, so nothing stored is known to be current."""
        await self._deps.db.call_with_retry(
            partial(seen_messages.doubt_all, platform=self._platform)
        )
        await self._deps.directory.live.changed()
        await indexing.events_missed(self._deps, self._platform)

    def begin(self, missed: MissedMessages, opened_at: datetime) -> None:
        """Call it as a new session opens, before any of its events is handled.

        What was sent before `opened_at`, when connecting began, is answered as late.
        """
        self.stop()
        self._noted.clear()
        self._running = asyncio.create_task(self._run(missed, opened_at))

    def stop(self) -> None:
        for task in filter(None, (self._running, *self._replays.values())):
            task.cancel()
        self._running, self._missed, self._replays = None, None, {}

    async def before_event(self, place: Place, comes_after_missed: bool) -> None:
        """`comes_after_missed` gives what was missed in that place a moment to go first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._noted.wait()
                if comes_after_missed and self._missed:
                    await asyncio.wait([self._replay(place)])

    async def is_missed(self, message: Message) -> bool:
        """Whether a message that was read back may still need an answer."""
        if not attention.could_be_meant(self._deps.settings, message):
            return False
        news_at = (message.called and message.edited_at) or message.sent_at
        if self._gap and news_at and news_at < self._gap.since:
            return False
        return await self._deps.db.call(_is_open, message)

    def dated(self, message: Message) -> Message:
        """The message, marked as late if it was sent or edited during the gap."""
        gap, times = self._gap, filter(None, (message.sent_at, message.edited_at))
        is_late = gap is not None and any(gap.since <= at < gap.until for at in times)
        return message.model_copy(update={"late": True}) if is_late else message

    async def _run(self, missed: MissedMessages, now: datetime) -> None:
        await self.note_gap()
        self._gap = await self._deps.db.call_with_retry(partial(self._find_gap, now=now))
        self._missed = missed if self._gap else None
        self._noted.set()
        async with asyncio.TaskGroup() as group:
            replayed = await _succeeds(self._replay_all)
            group.create_task(_until_done(self._sweep))
            if not replayed:
                await _until_done(self._replay_all)
            self._missed, self._replays = None, {}
            await self._keep_noting_time(now)

    def _find_gap(self, session: Session, now: datetime) -> Gap | None:
        """None on the first connection ever: what was said before it was not meant for Corvid."""
        heard = controls.read(session, [self._platform]).get("heard_until")
        if not heard:
            controls.put(session, self._platform, "heard_until", now.isoformat())
            return None
        since = max(datetime.fromisoformat(heard), now - ANSWERED_WITHIN)
        used = seen_messages.latest_by_location(session, self._platform)
        return Gap(since, now, self._pace, used)

    async def _replay_all(self) -> bool:
        if not (self._missed and self._gap):
            return True
        is_whole = True
        async for place in self._missed.places(self._gap):
            key = place.key
            if key not in self._replays:
                await self._pace.wait()
            if not await self._replay(place):
                self._replays.pop(key, None)
                is_whole = False
        return is_whole

    def _replay(self, place: Place) -> asyncio.Task[bool]:
        missed, gap, key = self._missed, self._gap, place.key
        assert missed and gap

        async def replay() -> bool:
            await missed.replay(place, gap)
            return True

        if key not in self._replays:
            self._replays[key] = asyncio.create_task(_succeeds(replay))
        return self._replays[key]

    async def _sweep(self) -> bool:
        deps, here = self._deps, SeenMessage.platform == self._platform
        is_whole = True
        while is_whole and (
            rows := await deps.db.call(seen_messages.in_doubt, here, limit=_SWEPT_AT_ONCE)
        ):
            for batch in recheck.batches(rows):
                refs = [row.ref for row in batch]
                if left := await deps.db.call(seen_messages.in_doubt_among, refs):
                    await self._pace.wait()
                    try:
                        await recheck.check(deps, left)
                    except recheck.Unchecked:
                        is_whole = False
        return is_whole

    async def _keep_noting_time(self, heard: datetime) -> None:
        """A beat behind, since a socket that looks well may have just gone silent."""
        deps = self._deps
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            if (health := deps.health.parts.get(self._platform)) and health.ok:
                with suppress(DatabaseUnavailable):
                    await deps.db.call(self._move_on, heard - _CLOCK_SKEW)
                heard = datetime.now(UTC)

    def _move_on(self, session: Session, heard: datetime) -> None:
        known = controls.read(session, [self._platform]).get("heard_until")
        if not known or datetime.fromisoformat(known) < heard:
            controls.put(session, self._platform, "heard_until", heard.isoformat())


def _is_open(session: Session, message: Message) -> bool:
    """Whom Corvid follows in a thread is known only as of its last answer there."""
    place = message.place
    if seen_messages.was_taken(session, message.ref):
        return False
    if message.called or place.thread in ("", message.id) or not message.sent_at:
        return True
    return not seen_messages.any_taken_after(session, place, message.sent_at)


async def _succeeds(step: Callable[[], Awaitable[bool]]) -> bool:
    """What the platform refuses for good counts as done."""
    try:
        return await step()
    except Undeliverable as refusal:
        log.info("Part of what was missed cannot be read. %s", refusal)
        return True
    except Exception as error:
        log.warning("Catching up will be tried again (%s).", type(error).__name__)
        return False


async def _until_done(step: Callable[[], Awaitable[bool]]) -> None:
    pause_seconds = 1
    while not await _succeeds(step):
        await asyncio.sleep(pause_seconds)
        pause_seconds = min(2 * pause_seconds, _LONGEST_PAUSE_SECONDS)
