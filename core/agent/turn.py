"""A turn in progress: who it is for, what it has found, and its traced way to the models."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel
from sqlmodel import Session

from core.agent.state import TurnRequest, TurnState
from core.audience import Caller
from core.budget import Thrift
from core.errors import CorvidError
from core.events import Event, Evidence, ModelCalled, Route, TextDelta
from core.llm.types import ChatMessage, Completion, Request
from core.search.embeddings import Vectors
from core.store import derivations, turns
from core.store.sharing import announce
from core.tools.definition import Tool
from core.work.job import Job

Shape = TypeVar("Shape", bound=BaseModel)
Result = TypeVar("Result")


class Stopped(Exception):
    """The asker said `stop`."""


class Turn:
    def __init__(self, job: Job, request: TurnRequest, caller: Caller, thrift: Thrift) -> None:
        self.id = request.turn_id
        self.ref = f"turn:{self.id}"
        self.job = job
        self.services = job.services
        self.message = request.message
        self.options = request.options
        self.caller = caller
        self.thrift = thrift
        self.state = TurnState.model_validate(job.state or {"question": self.message.text})
        self.state.sources.add(self.message.ref)
        self.draft = ""  # the text streamed so far
        self.vector: Vectors | None = None  # the question's, once it is routed
        self.is_erased = False
        self.listeners: list[Callable[[Event], None]] = []
        # Run in the turn's last transaction, unless it may store no text by then.
        self.closing_writes: list[Callable[[Session], object]] = []
        self._unsaved: list[Event] = []
        self._storing = asyncio.Lock()  # keeps the trace in order while the database is away

    @property
    def question(self) -> str:
        return self.state.question

    @property
    def route(self) -> Route:
        return self.state.route or Route(decision="direct_answer", sure=False)

    @property
    def evidence(self) -> list[Evidence]:
        return self.state.evidence

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """Those that the asker may use here, by name. The registry checks each call again."""
        return {tool.name: tool for tool in self.services.tools.available(self.caller)}

    @property
    def shown_draft(self) -> str:
        """Where answers must pass the grounding check, an unfinished one is not shown."""
        return "" if self.caller.collections else self.draft.strip()

    @property
    def elapsed_ms(self) -> float:
        return round((self.services.clock.now() - self.job.created_at).total_seconds() * 1000, 1)

    def add_evidence(self, found: Iterable[Evidence]) -> None:
        for one in found:
            if not any((one.text, one.source) == (old.text, old.source) for old in self.evidence):
                self.evidence.append(one)
            self.state.sources |= {one.ref} - {""}

    def emit(self, event: Event) -> None:
        """Add an event to the trace, and show it to whoever is watching."""
        self.record(event)
        self.announce(event)

    def record(self, event: Event) -> None:
        event.at_ms = self.elapsed_ms
        if isinstance(event, TextDelta):
            self.draft = event.text if event.restart else self.draft + event.text
        else:
            self._unsaved.append(event)

    def announce(self, event: Event) -> None:
        for listener in (*self.listeners, self.services.watchers.get(self.id)):
            if listener:
                listener(event)

    async def stream(self, request: Request) -> Completion:
        """Call the model, showing its text as the draft."""
        request, first = self._own(request), True
        with self._tracing(request) as trace:
            async for item in self.services.models.stream(request):
                if isinstance(item, Completion):
                    trace(completion := item)
                else:
                    restart = item.restart or (first and bool(self.draft))
                    self.emit(TextDelta(text=item.text, restart=restart))
                    first = False
        return completion

    async def complete(self, request: Request) -> Completion:
        request = self._own(request)
        with self._tracing(request) as trace:
            trace(completion := await self.services.models.complete(request))
        return completion

    async def structured(self, request: Request, shape: type[Shape]) -> Shape:
        request = self._own(request)
        with self._tracing(request) as trace:
            value, completion = await self.services.models.structured(request, shape)
            trace(completion)
        return value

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
        await self.store(lambda session, keep: self.job.write(session, state if keep else {}))

    async def store(self, write: Callable[[Session, bool], object] | None = None) -> None:
        """Store the trace so far, with `write(session, keep)` in the same transaction.

        `keep` is false once something that the turn drew on was forgotten: it may store no text.
        """
        events, self._unsaved = self._unsaved, []
        sources = set(self.state.sources)

        def transaction(session: Session) -> None:
            if keep := derivations.link(session, self.ref, sources):
                stored = [self.services.redact.tree(e.model_dump(mode="json")) for e in events]
                turns.add_events(session, self.id, stored)
            else:
                self.is_erased = True
                derivations.erase(session, [self.ref], self.services.erasers)
            if write:
                write(session, keep)
            announce(session, self.ref)

        # Starting the turn again after an outage would pay for its model calls again.
        async with self._storing:
            await self.services.db.insist(transaction)

    async def keep_storing(self) -> None:
        """Run beside a slow turn, so that other processes see its trace grow."""
        is_watched = self.message.place.platform == "dashboard" or not self.services.db.is_sqlite
        while True:
            await asyncio.sleep(0.5 if is_watched else 5)
            if self._unsaved:
                await asyncio.shield(self.store())

    def _own(self, request: Request) -> Request:
        on_fallback = self.thrift >= Thrift.FALLBACK_MODEL and request.role != "vision"
        return replace(
            request,
            identity=self.caller.identity,
            role="fallback" if on_fallback else request.role,
            model=request.model or self.options.model,
        )

    @contextmanager
    def _tracing(self, request: Request) -> Iterator[Callable[[Completion], None]]:
        started = time.perf_counter()
        tools = [tool.model_dump() for tool in request.tools]

        def emit(prompt: list[ChatMessage], **outcome: Any) -> None:
            shown = [m.model_dump(exclude={"images"}, exclude_defaults=True) for m in prompt]
            took = round((time.perf_counter() - started) * 1000, 1)
            called = {"purpose": request.purpose, "messages": shown, "tools": tools}
            self.emit(ModelCalled(**called, **outcome, duration_ms=took))

        def trace(done: Completion) -> None:
            self._count(done)
            emit(
                done.prompt or request.messages,
                model=done.model,
                reply=done.message.content,
                reasoning=done.reasoning,
                tool_calls=[call.model_dump() for call in done.message.tool_calls],
                prompt_tokens=done.prompt_tokens,
                completion_tokens=done.completion_tokens,
                cost_usd=done.cost_usd,
            )

        try:
            yield trace
        except CorvidError as error:
            emit(request.messages, error=f"{error} {getattr(error, 'detail', '')}".strip())
            raise

    def _count(self, completion: Completion) -> None:
        tally = self.state.tally
        tally.model = tally.model or completion.model
        tally.llm_calls += 1
        tally.prompt_tokens += completion.prompt_tokens
        tally.completion_tokens += completion.completion_tokens
        tally.cost_usd += completion.cost_usd
