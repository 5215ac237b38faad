"""The protocol that every engine speaks: one attempt at one call, with no retries."""

from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from core.llm.targets import Target
from core.types.llm import ChatMessage, Completion, TextChunk, ToolSpec

FaultKind = Literal[
    "down",  # a 5xx, or a connection that failed or broke
    "silent",  # nothing came within the timeout
    "limited",  # a rate limit that will pass
    "quota",  # the allowance for the day, or the account's credit
    "too_large",  # more than a whole minute's tokens, so waiting cannot help
    "overflow",  # more than the context window
    "bad_key",
    "missing",  # the model does not exist, or cannot be loaded
    "bad_generation",  # a tool call or JSON that the provider refused, or that cannot be read
    "garbled",  # the provider could not parse its model's output, which is a matter of chance
    "refused",  # anything else that trying again would not change
]


@dataclass(eq=False)
class Fault(Exception):
    """Why an attempt failed. `sentence` is fit for a chat; `detail` is for the operator."""

    kind: FaultKind
    sentence: str
    detail: str = ""
    retry_after: float | None = None
    limit: int | None = None  # the token limit that the server named
    requested: int | None = None  # and what it counted against that limit
    generation: str = ""
    discarded: Completion | None = None  # an unusable reply, whose tokens still count


@dataclass(frozen=True)
class Schema:
    name: str
    definition: dict[str, Any]


@dataclass(frozen=True)
class Call:
    target: Target
    messages: list[ChatMessage]
    tools: list[ToolSpec]
    max_tokens: int | None
    temperature: float | None
    thinking: bool | None
    message_tokens: int = 0  # an estimate, for the limiter
    trimmed_tokens: int = 0


class Permit(Protocol):
    """Leave to make one call: the key to use, and where the response's headers go."""

    key: str

    def observe(self, headers: Mapping[str, str]) -> None: ...


class Engine(Protocol):
    """It is built from an `Endpoint`. Failures are raised as `Fault`."""

    def stream(self, call: Call, permit: Permit) -> AsyncGenerator[TextChunk | Completion, None]:
        """The reply's text as it comes, and then the whole reply."""

    async def structured(self, call: Call, schema: Schema, permit: Permit) -> Completion:
        """A reply whose text should be JSON of the schema."""

    async def context_window(self, model: str) -> int | None:
        """The model's window, if the engine can find it out. Never raises."""

    async def check(self, target: Target) -> str:
        """Say why the model looks usable, at the least possible cost."""

    async def warm_up(self) -> None:
        """Do the slow imports ahead of the first call. Calls nothing, and loads no model."""

    async def aclose(self) -> None: ...


async def last_of(items: AsyncGenerator[TextChunk | Completion, None]) -> Completion:
    *_, completion = [item async for item in items]
    assert isinstance(completion, Completion)
    return completion
