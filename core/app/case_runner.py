"""Answering one case in a data folder of its own, with tools that cannot reach outside it."""

import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from sqlmodel import Session

from core.access.budget import BudgetLevel
from core.admin.cases.case import Case, Recording
from core.agent.context import gather_context
from core.agent.turn import Turn
from core.app.scratch import scratch_services
from core.app.services import Services
from core.base.clock import Clock
from core.chat.turns.running import answer
from core.delivery.sending import Delivery
from core.knowledge.library import Library
from core.llm.models import Models
from core.memory import recording
from core.plugin.tool import Tool
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.settings import Settings
from core.store import turns, work
from core.text.words import terms
from core.types.events import Answer, Event, ToolFinished
from core.types.messages import Attachment, Message, conversation_of
from core.types.turn import TurnOptions, TurnRequest
from core.work.job import Job

_USER = "eval"
# These read and change nothing but the temporary folder. Every other tool plays recordings.
_LOCAL_TOOLS = (
    "calculator",
    "unit_converter",
    "datetime",
    "reminders",
    "search_docs",
    "read_document",
    "list_documents",
)
_LOCAL_GROUPS = ("memory", "workspace")


@dataclass(frozen=True)
class CaseRun:
    answer: Answer
    calls: list[ToolFinished]
    tokens: int
    seconds: float
    grounding: float | None
    scores: dict[str, float]


class _ShiftedClock(Clock):
    def __init__(self, to: datetime) -> None:
        self._offset = to - super().now()

    def now(self) -> datetime:
        return super().now() + self._offset


class _WithAttachments(Delivery):
    files: dict[str, str]

    async def download(self, platform: str, attachment: Attachment, max_bytes: int) -> bytes:
        return self.files[attachment.name].encode()


def models_named(services: Services, name: str) -> Models:
    """The configured server's model of this name, with no fallback to blur its figures."""
    llm = services.settings.llm
    chosen = llm.action.model_copy(update={"model": name})
    roles = dict.fromkeys(("action", "reasoning", "fallback"), chosen)
    return Models(llm.model_copy(update=roles), record=services.budget.record)


async def run_case(
    services: Services, models: Models, case: Case, router_help: bool = True
) -> CaseRun:
    async with _services_for(services, models, case) as scratch:
        turn = await _turn(scratch, case, router_help)
        events: list[Event] = []
        turn.trace.listeners.append(events.append)
        started = time.perf_counter()
        if case.evidence is not None:
            await gather_context(turn)
            turn.state.evidence, turn.state.remarks = list(case.evidence), case.remarks
        result = await answer(turn)
    state = turn.state
    return CaseRun(
        result,
        calls=[event for event in events if isinstance(event, ToolFinished)],
        tokens=state.tally.prompt_tokens + state.tally.completion_tokens,
        seconds=round(time.perf_counter() - started, 2),
        grounding=state.grounding,
        scores=state.scores,
    )


@asynccontextmanager
async def _services_for(services: Services, models: Models, case: Case) -> AsyncIterator[Services]:
    async with scratch_services(_settings_for(services.settings, case)) as scratch:
        # A level down, since the workspace tools can't see into the data folder.
        home = scratch.settings.home / "data"
        scratch.settings = scratch.settings.model_copy(update={"home": home})
        scratch.models = models
        scratch.embedder, scratch.router = services.embedder, services.router
        scratch.clock = _ShiftedClock(case.at) if case.at else services.clock
        scratch.delivery = _WithAttachments(scratch.db, scratch.clock, scratch.redact, {})
        scratch.delivery.files = case.attachments
        try:
            _use_recordings(scratch, case)
            await _add_documents_and_memories(scratch, case)
            yield scratch
        finally:
            del scratch.models  # It is borrowed, and must stay open.


def _settings_for(settings: Settings, case: Case) -> Settings:
    changes = {
        "workspace": settings.workspace.model_copy(update={"enabled": bool(case.files)}),
        # With no address, `datetime` can't look up a town that it does not know.
        "tools": settings.tools.model_copy(update={"trusted": ["*"], "geocoding_url": ""}),
    }
    return settings.model_copy(update=changes)


def _use_recordings(scratch: Services, case: Case) -> None:
    player = _Player(case.recorded)
    for spec in case.tools:
        if scratch.tools.get(spec.name) is None:
            scratch.tools.add(Tool(**dict(spec), run=player.of(spec.name)))
    recorded = {recording.tool for recording in case.recorded}
    for tool in scratch.tools.all():
        if tool.name in recorded or not (tool.name in _LOCAL_TOOLS or tool.group in _LOCAL_GROUPS):
            scratch.tools.add(replace(tool, run=player.of(tool.name)))


class _Player:
    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._recordings = recordings

    def of(self, name: str) -> Any:
        async def play(_: ToolContext, arguments: dict[str, Any]) -> ToolOutput:
            recording = self._closest(name, json.dumps(arguments, ensure_ascii=False).casefold())
            if recording.error:
                raise ToolError(recording.error)
            text = recording.output or "\n\n".join(source.text for source in recording.sources)
            return ToolOutput(text, recording.sources)

        return play

    def _closest(self, name: str, asked: str) -> Recording:
        def likeness(recording: Recording) -> int:
            theirs = terms(json.dumps(recording.arguments, ensure_ascii=False))
            return len(set(theirs).intersection(terms(asked)))

        fitting = (r for r in self._recordings if r.tool == name and r.when.casefold() in asked)
        return max(fitting, key=likeness, default=Recording(tool=name, error="Nothing was found."))


async def _add_documents_and_memories(scratch: Services, case: Case) -> None:
    for name, text in case.documents.items():
        await Library(scratch).add_bytes(name, text.encode())
    caller = await scratch.directory.local(_USER)
    for days_ago, text in zip(range(len(case.memories), 0, -1), case.memories, strict=True):
        memory = recording.memory_of(scratch, caller, Message.direct(text, _USER), text)
        memory.at -= timedelta(days=days_ago)
        await recording.embed(scratch, memory)
        await scratch.db.call(recording.store, scratch, memory)


async def _turn(scratch: Services, case: Case, router_help: bool) -> Turn:
    attached = tuple(Attachment(name=name, url=name) for name in case.attachments)
    message = Message.direct(case.question, _USER).model_copy(update={"attachments": attached})
    options = TurnOptions(
        mode=case.mode,
        instructions=case.instructions,
        router_help=router_help,
        folder=_project(scratch.settings.home, case) if case.files else None,
    )
    request = TurnRequest(turn_id="case", message=message, options=options)
    row = await scratch.db.call(_add_rows, case, request, scratch.clock.now())
    caller = await scratch.directory.local(_USER)
    return Turn(scratch, Job(scratch.work, row), request, caller, BudgetLevel.NONE)


def _project(home: Path, case: Case) -> Path:
    folder = home.with_name("project")
    for name, text in case.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def _add_rows(session: Session, case: Case, request: TurnRequest, now: datetime) -> Any:
    """The conversation so far, and a row of work for the turn to save itself in."""
    message = request.message
    asker = {"platform": "terminal", "identity": message.sender.identity, "status": "done"}
    for position, exchange in enumerate(case.history, -len(case.history)):
        when = {"id": f"earlier{position}", "created_at": now + timedelta(seconds=position)}
        turns.add(session, asker | when | dict(exchange, conversation=conversation_of(message)))
    return work.get(session, work.add(session, "turn", request.model_dump(mode="json"), now) or 0)
