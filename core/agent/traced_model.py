"""A turn's way to the models: each call is charged to the asker, counted and traced."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from core.agent.trace import Trace
from core.base.errors import CorvidError
from core.types.events import ModelCalled, TextDelta
from core.types.llm import ChatMessage, Completion, Profile, Request, Role
from core.types.turn import Tally

if TYPE_CHECKING:
    from core.llm.models import Models

Shape = TypeVar("Shape", bound=BaseModel)


@dataclass(frozen=True)
class TracedModel:
    models: "Models"
    trace: Trace
    tally: Tally
    identity: str  # whose budget pays
    name: str | None  # in place of the configured model
    on_fallback: bool

    async def profile(self, role: Role = "action") -> Profile:
        """Of the model that this turn's calls in the role go to."""
        request = self._own(Request([], role=role))
        return await self.models.measure(request.role, request.model)

    async def stream(self, request: Request) -> Completion:
        """Call the model, showing its text as the draft."""
        request, first = self._own(request), True
        with self._tracing(request) as trace:
            async for item in self.models.stream(request):
                if isinstance(item, Completion):
                    trace(completion := item)
                else:
                    restart = item.restart or (first and bool(self.trace.draft))
                    self.trace.emit(TextDelta(text=item.text, restart=restart))
                    first = False
        return completion

    async def complete(self, request: Request) -> Completion:
        request = self._own(request)
        with self._tracing(request) as trace:
            trace(completion := await self.models.complete(request))
        return completion

    async def structured(self, request: Request, shape: type[Shape]) -> Shape:
        request = self._own(request)
        with self._tracing(request) as trace:
            value, completion = await self.models.structured(request, shape)
            trace(completion)
        return value

    def _own(self, request: Request) -> Request:
        on_fallback = self.on_fallback and request.role != "vision"
        return replace(
            request,
            identity=self.identity,
            role="fallback" if on_fallback else request.role,
            model=request.model or self.name,
        )

    @contextmanager
    def _tracing(self, request: Request) -> Iterator[Callable[[Completion], None]]:
        started = time.perf_counter()
        tools = [tool.model_dump() for tool in request.tools]

        def emit(prompt: list[ChatMessage], **outcome: Any) -> None:
            shown = [m.model_dump(exclude={"images"}, exclude_defaults=True) for m in prompt]
            took = round((time.perf_counter() - started) * 1000, 1)
            called = {"purpose": request.purpose, "messages": shown, "tools": tools}
            self.trace.emit(ModelCalled(**called, **outcome, duration_ms=took))

        def trace(done: Completion) -> None:
            self._count(done)
            emit(
                done.prompt or request.messages,
                model=done.model,
                provider=done.provider,
                reply=done.message.content,
                reasoning=done.reasoning,
                tool_calls=[call.model_dump() for call in done.message.tool_calls],
                prompt_tokens=done.prompt_tokens,
                completion_tokens=done.completion_tokens,
                cached_tokens=done.cached_tokens,
                trimmed_tokens=done.trimmed_tokens,
                cut_short=done.cut_short,
                cost_usd=done.cost_usd,
            )

        try:
            yield trace
        except CorvidError as error:
            asked = self.models.profile(request.role, request.model)
            if request.purpose == "answer" or not self.tally.llm_calls:
                self.tally.model = asked.name  # a failed turn counts against the model
            cause = f"{error} {getattr(error, 'detail', '')}".strip()
            emit(request.messages, model=asked.name, provider=asked.provider, error=cause)
            raise

    def _count(self, completion: Completion) -> None:
        tally = self.tally
        tally.model = tally.model if tally.llm_calls else completion.model
        tally.llm_calls += 1
        tally.prompt_tokens += completion.prompt_tokens
        tally.completion_tokens += completion.completion_tokens
        tally.cost_usd += completion.cost_usd
