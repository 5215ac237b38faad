"""A turn in progress: who it is for, and what it has found."""

import asyncio
from collections.abc import Coroutine, Iterable
from functools import cached_property
from typing import Any, TypeVar

from core.access.budget import BudgetLevel
from core.agent.deps import AgentDeps
from core.agent.room import budget_for
from core.agent.trace import Trace
from core.agent.traced_model import TracedModel
from core.plugin.feature import TurnView
from core.plugin.tool import Tool
from core.plugin.tool_context import ToolContext
from core.search.embeddings import Vectors
from core.text.escaping import as_literal
from core.types.audience import Caller
from core.types.context import ContextBudget, Coverage
from core.types.events import Answer, Evidence, Route
from core.types.turn import TurnRequest, TurnState
from core.work.job import Job
from core.work.rechecking import UNCHECKED, Recheck

Result = TypeVar("Result")

_NOTE_CHARACTERS = 200


class Stopped(Exception):
    """The asker said `stop`."""


class Turn:
    def __init__(
        self, deps: AgentDeps, job: Job, request: TurnRequest, caller: Caller, level: BudgetLevel
    ) -> None:
        self.id = request.turn_id
        self.ref = f"turn:{self.id}"
        self.deps = deps
        self.job = job
        self.message = request.message
        self.options = request.options
        self.earlier = request.earlier
        self.recheck = Recheck(deps, self._tell_of_unchecked)
        self.caller = caller
        self.budget_level = level
        self.state = TurnState.model_validate(job.state or {"question": self.message.text})
        self.state.sources.add(self.message.ref)
        self.vector: Vectors | None = None  # the question's, once it is routed
        self.trace = Trace(deps, self.id, job.created_at, self.state)
        self.model = TracedModel(
            deps.models,
            self.trace,
            self.state.tally,
            caller.identity,
            self.options.model,
            on_fallback=level >= BudgetLevel.FALLBACK_MODEL,
        )

    @property
    def question(self) -> str:
        return self.state.question

    @property
    def route(self) -> Route:
        return self.state.route or Route(decision="direct_answer", sure=False)

    @property
    def evidence(self) -> list[Evidence]:
        return self.state.evidence

    @property
    def budget(self) -> ContextBudget:
        if self.state.budget is None:
            profile = self.deps.models.profile("action", self.options.model)
            self.state.budget = budget_for(profile, self.deps.settings.agent)
        return self.state.budget

    @cached_property
    def has_small_model(self) -> bool:
        return self.deps.models.profile("action").small

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """Those that the asker may use here, by name. The registry checks each call again."""
        return {tool.name: tool for tool in self.deps.tools.available(self.caller)}

    @property
    def shown_draft(self) -> str:
        """Where answers must pass the grounding check, an unfinished one is not shown."""
        return "" if self.caller.in_help_desk else self.trace.draft.strip()

    def view(self, answer: Answer) -> TurnView:
        return TurnView(
            message=self.message,
            caller=self.caller,
            question=self.question,
            asked_at=self.job.created_at,
            vector=self.vector,
            tools_used=tuple(self.state.tools_used),
            was_answered=answer.source not in ("refused", "error", "stopped"),
            note=self.state.note,
        )

    def add_evidence(self, found: Iterable[Evidence]) -> None:
        for one in found:
            if not any((one.text, one.source) == (old.text, old.source) for old in self.evidence):
                self.evidence.append(one)
            self.state.sources |= one.refs

    def add_coverage(self, coverage: Coverage) -> None:
        earlier = self.state.coverage.get(coverage.name)
        self.state.coverage[coverage.name] = earlier.including(coverage) if earlier else coverage

    def add_note(self, sentence: str) -> None:
        """To the quiet line under the answer, or above the answer if that line is full."""
        state = self.state
        if len(line := f"{state.note} {sentence}".strip()) > _NOTE_CHARACTERS:
            state.caveats.append(as_literal(sentence))
        elif sentence not in state.note:
            state.note = line

    def _tell_of_unchecked(self) -> None:
        if UNCHECKED not in self.budget.left_out:
            self.budget.left_out.append(UNCHECKED)
            self.add_note(UNCHECKED)

    def next_position(self) -> int:
        """Among the texts that the turn stores, after its message's own attachments."""
        self.state.stored_texts += 1
        return len(self.message.attachments) + self.state.stored_texts

    def tool_context(self, call_key: str = "", room: int | None = None) -> ToolContext:
        return ToolContext(
            settings=self.deps.settings,
            clock=self.deps.clock,
            caller=self.caller,
            message=self.message,
            call_key=call_key,
            turn_id=self.id,
            known_urls=frozenset(self.state.known_urls),
            folder=self.options.folder,
            room=room or self.budget.result,
            files=tuple(self.state.files),
            began_at=self.state.began_at,
        )

    async def is_out_of_tokens(self) -> bool:
        """Whether the asker's budget, or everyone's, has run out since the turn began."""
        budget = self.deps.budget
        return await budget.is_spent(self.caller) or await budget.level() >= BudgetLevel.NO_MODEL

    async def unless_stopped(self, step: Coroutine[Any, Any, Result]) -> Result:
        """Await a step, or abandon it and raise `Stopped`."""
        if self.job.stopping.is_set():
            step.close()
            raise Stopped
        running = asyncio.create_task(step)
        stopping = asyncio.create_task(self.job.stopping.wait())
        try:
            await asyncio.wait([running, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopping.cancel()
            if running.cancel():
                await asyncio.wait([running])
        if running.cancelled():
            raise Stopped
        return running.result()

    async def save(self) -> None:
        """Store the state and the trace so far. After a crash, the turn goes on from here."""
        state = self.state.model_dump(mode="json")
        await self.trace.store(lambda session, keep: self.job.write(session, state if keep else {}))
