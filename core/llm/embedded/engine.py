"""The engine that needs no key and no server."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from core.llm.embedded import weights
from core.llm.embedded.process import ModelProcess
from core.llm.embedded.requests import build_request
from core.llm.engine import Call, Permit, Schema, last_of
from core.llm.replies import ReplyBuilder
from core.llm.targets import Endpoint, Target
from core.types.llm import Completion, TextChunk


class EmbeddedEngine:
    def __init__(self, endpoint: Endpoint) -> None:
        self._processes: dict[str, ModelProcess] = {}

    def stream(self, call: Call, permit: Permit) -> AsyncGenerator[TextChunk | Completion, None]:
        return self._generate(call, None)

    async def structured(self, call: Call, schema: Schema, permit: Permit) -> Completion:
        return await last_of(self._generate(call, schema))

    async def context_window(self, model: str) -> int | None:
        return None  # Memory sets its limit, long before the model's own window does.

    async def check(self, target: Target) -> str:
        if weights.is_ready(target.model):
            return f"embedded, ready in {weights.folder_of(target.model)}"
        return "embedded; it is downloaded and quantised on first use, which needs the network"

    async def warm_up(self) -> None:
        """Nothing is imported in this process."""

    async def aclose(self) -> None:
        for process in self._processes.values():
            await process.aclose()

    async def _generate(
        self, call: Call, schema: Schema | None
    ) -> AsyncGenerator[TextChunk | Completion, None]:
        model = call.target.model
        process = self._processes.setdefault(model, ModelProcess(model))
        reply = ReplyBuilder(call, is_json=bool(schema))
        async with aclosing(process.generate(build_request(call, schema))) as chunks:
            async for chunk in chunks:
                if text := reply.add(chunk):
                    yield text
        for item in reply.finish():
            yield item
