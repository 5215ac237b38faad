"""Showing a turn's progress and draft in place, within the platform's limit on edits."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol

from core.delivery.pacing import EditPace
from core.types import events
from core.types.outlet import Reply

log = logging.getLogger(__name__)

# An answer that is whole within this time is posted once, with no draft before it.
_GRACE_SECONDS = 0.3
_LONG_FROM_CALL = 3
_HOW_TO_STOP = "Say “stop” to end this with what I have."
_STEP_MARKS = {"pending": "○", "running": "◐", "done": "●", "failed": "✗", "dropped": "–"}


def plan_text(plan: events.Planned) -> str:
    return "\n".join(f"{_STEP_MARKS[step.status]} {step.title}" for step in plan.steps)


class ShowsReplies(Protocol):
    async def show(self, reply: Reply, draft: bool = False) -> None: ...


class Presenter:
    def __init__(self, poster: ShowsReplies, pace: EditPace, shows_draft: bool) -> None:
        self._poster = poster
        self._pace = pace
        self._shows_draft = shows_draft
        self._draft = self._status = self._plan = ""
        self._calls = 0
        self._changed = asyncio.Event()
        self._is_posting = self._has_ended = False

    def see(self, event: events.Event) -> None:
        match event:
            case events.TextDelta() if self._shows_draft:
                self._draft = event.text if event.restart else self._draft + event.text
            case events.ToolStarted():
                self._draft, self._status = "", event.status or f"Running {event.name}"
                self._calls += 1
            case events.Planned():
                self._plan = plan_text(event)
            case _:
                return
        self._changed.set()

    @asynccontextmanager
    async def showing(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._keep_showing())
        try:
            yield
        except asyncio.CancelledError:
            task.cancel()
            raise
        finally:
            # A post in flight is left to finish, so that its id is known to the final edit.
            self._has_ended = True
            if not self._is_posting:
                task.cancel()
            await asyncio.wait([task])

    async def _keep_showing(self) -> None:
        await self._changed.wait()
        await asyncio.sleep(_GRACE_SECONDS)
        while not self._has_ended:
            await self._changed.wait()
            await self._pace.wait()
            self._changed.clear()
            self._is_posting = True
            try:
                if reply := self._reply():
                    await self._poster.show(reply, draft=True)
            except Exception as error:
                log.warning("A draft was not shown (%s).", type(error).__name__)
                return
            self._is_posting = False

    def _reply(self) -> Reply | None:
        if self._draft.strip():
            return Reply(self._draft)
        if self._plan:
            return Reply(self._plan, note=_HOW_TO_STOP)
        if self._calls >= _LONG_FROM_CALL:
            return Reply(f"_Step {self._calls}: {self._status}…_", note=_HOW_TO_STOP)
        return Reply(f"_{self._status}…_") if self._status else None
