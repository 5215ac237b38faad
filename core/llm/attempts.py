"""Gets one model's reply to one request, through whatever a retry can cure."""

import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass

from core.llm.draft import Draft
from core.llm.engine import Call, Fault, Permit, Schema
from core.llm.model_state import ModelState
from core.llm.replies import ReplyBuilder
from core.llm.retries import MOST_RETRIES, Retries
from core.llm.written_calls import read_calls
from core.types.llm import Completion, Request, TextChunk

MOST_REWRITES = 3
FALLBACK_RETRIES = 2
# How long a person waits for a rate limit to pass, when the fallback could answer now.
PATIENCE_SECONDS = 10.0


@dataclass
class Attempts:
    state: ModelState
    draft: Draft
    request: Request
    schema: Schema | None
    record: Callable[[Completion], Awaitable[None]]
    is_fallback: bool
    has_fallback: bool
    _rewrites: int = 0
    _cut: Completion | None = None  # a reply that ran out of room, and is being asked for again

    @property
    def patience_seconds(self) -> float:
        hurried = self.has_fallback and self.request.priority == "waiting"
        return PATIENCE_SECONDS if hurried else math.inf

    @property
    def _most_retries(self) -> int:
        if self.is_fallback:
            return FALLBACK_RETRIES
        was_down = self.state.fault is not None and self.state.fault.kind == "down"
        return 0 if was_down and self.has_fallback else MOST_RETRIES

    async def run(self) -> AsyncGenerator[TextChunk | Completion, None]:
        """An empty restart chunk precedes each attempt. Raises the `Fault` that ended them."""
        try:
            async with aclosing(self._until_answered()) as items:
                async for item in items:
                    yield item
        except Fault:
            if not (self._cut and self._cut.message.content):
                raise
            yield TextChunk(self._cut.message.content, restart=True)
            yield self._cut

    async def _until_answered(self) -> AsyncGenerator[TextChunk | Completion, None]:
        limiter, request = self.state.limiter, self.request
        retries = Retries(limiter, self._most_retries)
        while True:
            yield TextChunk("", restart=True)
            call, completion = self.draft.call(), None
            async with limiter.admit(
                self.draft.tokens(call), request.priority, request.identity, self.patience_seconds
            ) as ticket:
                try:
                    async with aclosing(self._once(call, ticket)) as items:
                        async for item in items:
                            if isinstance(item, Completion):
                                completion = item
                            else:
                                yield item
                except Fault as caught:
                    fault = caught
            if completion is None:
                self.state.learn(fault)
                if not self._rewrite(call, fault):
                    await retries.recover(fault, ticket.key)
                continue
            self.state.answered()
            await self.record(completion)
            if self._cut:
                completion = completion.including(self._cut)
            elif completion.cut_short and self.draft.make_room_to_answer(call, completion):
                self._cut = completion
                continue
            yield completion
            return

    async def _once(
        self, call: Call, permit: Permit
    ) -> AsyncGenerator[TextChunk | Completion, None]:
        try:
            if self.schema:
                yield await self.state.engine.structured(call, self.schema, permit)
                return
            async with aclosing(self.state.engine.stream(call, permit)) as items:
                async for item in items:
                    if isinstance(item, Completion):
                        self.state.limiter.spend(item.completion_tokens - item.exempt_tokens)
                    yield item
        except Fault as fault:
            if fault.discarded:
                await self.record(fault.discarded)
            if fault.kind != "bad_generation" or not (message := self._salvage(call, fault)):
                raise
            reply = ReplyBuilder(call, is_json=bool(self.schema))
            reply.add({"choices": [{"message": message}]})
            yield reply.finish()[-1]

    def _salvage(self, call: Call, fault: Fault) -> dict[str, object] | None:
        """What Groq refused, as a reply: our own checks tell the model what was wrong with it."""
        if self.schema:
            return {"content": fault.generation}
        calls = read_calls(fault.generation, call.tools) if call.tools else []
        functions = [{"function": {"name": name, "arguments": text}} for name, text in calls]
        return {"tool_calls": functions} if functions else None

    def _rewrite(self, call: Call, fault: Fault) -> bool:
        """Change the request if the fault calls for that, and say whether to send it again."""
        if self._rewrites == MOST_REWRITES:
            return False
        if fault.kind == "too_large":
            self.draft.shrink_for_minute(call, fault, last_resort=not self.has_fallback)
        elif fault.kind == "overflow":
            self.draft.shrink_after_overflow(call, fault)
        elif fault.kind == "bad_generation":
            self.draft.correct_tool_use()
        elif fault.kind != "garbled":
            return False
        self._rewrites += 1
        return fault.kind == "garbled" or self.draft.call() != call
