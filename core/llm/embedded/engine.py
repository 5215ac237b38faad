"""The engine that needs no key and no server."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from core.llm.embedded import weights
from core.llm.embedded.process import ModelProcess
from core.llm.embedded.requests import CALL_START, build_request
from core.llm.engine import Call, Fault, Permit, Schema, last_of
from core.llm.replies import ReplyBuilder, new_call_id
from core.llm.schemas import json_objects
from core.llm.targets import Target
from core.llm.types import ChatMessage, Completion, TextChunk, ToolCall


class EmbeddedEngine:
    def __init__(self) -> None:
        self._processes: dict[str, ModelProcess] = {}

    def stream(self, call: Call, permit: Permit) -> AsyncGenerator[TextChunk | Completion, None]:
        return self._generate(call, None)

    async def structured(self, call: Call, schema: Schema, permit: Permit) -> Completion:
        return await last_of(self._generate(call, schema))

    async def check(self, target: Target) -> str:
        if weights.is_ready(target.model):
            return f"embedded, ready in {weights.folder_of(target.model)}"
        return "embedded; it is downloaded and quantised on first use, which needs the network"

    async def aclose(self) -> None:
        for process in self._processes.values():
            await process.aclose()

    async def _generate(
        self, call: Call, schema: Schema | None
    ) -> AsyncGenerator[TextChunk | Completion, None]:
        model = call.target.model
        process = self._processes.setdefault(model, ModelProcess(model))
        reply, calling = ReplyBuilder(call), None
        async with aclosing(process.generate(build_request(call, schema))) as chunks:
            async for chunk in chunks:
                if text := reply.add(chunk):
                    if calling is None:
                        # The grammar lets nothing but a tool call start with this character.
                        calling = bool(call.tools) and text.text.startswith(CALL_START[0])
                    if not calling:
                        yield text
        for item in reply.finish():
            if not calling:
                yield item
            elif isinstance(item, Completion):
                yield _with_tool_calls(item)


def _with_tool_calls(completion: Completion) -> Completion:
    written = json_objects(completion.message.content)
    distinct = dict.fromkeys((call["name"], json.dumps(call["arguments"])) for call in written)
    if not distinct:
        raise Fault("bad_generation", "The embedded model could not finish its tool call.")
    calls = [ToolCall(id=new_call_id(), name=name, arguments=text) for name, text in distinct]
    return replace(completion, message=ChatMessage(role="assistant", tool_calls=calls))
