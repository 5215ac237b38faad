"""What goes to a model and what comes back, whichever provider serves it."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from core.base.errors import CorvidError

Role = Literal["reasoning", "action", "reflection", "vision", "fallback"]
# A reply that someone waits for goes ahead of a long run, and that ahead of background work.
Priority = Literal["waiting", "long", "background"]


class ModelUnavailable(CorvidError):
    """No model answered, after retries and the fallback.

    Its text is one plain sentence. `detail` can hold the server's own words, for the trace.
    """

    def __init__(self, sentence: str, detail: str = "") -> None:
        super().__init__(sentence)
        self.detail = detail


class InvalidReply(ModelUnavailable):
    """The model twice failed to answer in the shape that was asked for."""


class QuotaExhausted(ModelUnavailable):
    """The provider's allowance for the day is used up."""


class PromptTooLong(ModelUnavailable):
    """A request that may not be trimmed has to be written again, within `prompt_limit` tokens."""

    def __init__(self, prompt_limit: int) -> None:
        super().__init__("The message is too long for the model.")
        self.prompt_limit = prompt_limit


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may be invalid


class ChatMessage(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    # Factories, because a turn builds many and Pydantic deep-copies a plain default for each.
    images: list[str] = Field(default_factory=list)  # data: URLs
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tool_call_id: str = ""
    provider: str = ""  # the one provider to which `provider_fields` are replayed
    provider_fields: dict[str, Any] = Field(default_factory=dict)


class ToolSpec(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    messages: list[ChatMessage]
    purpose: str = "answer"  # its label in traces and in the usage ledger
    role: Role = "action"
    tools: list[ToolSpec] = field(default_factory=list)
    max_tokens: int | None = None
    temperature: float | None = None
    priority: Priority = "waiting"
    model: str | None = None  # in place of the role's model
    identity: str = ""  # whose budget pays
    may_trim: bool = True  # if not, a prompt that does not fit raises `PromptTooLong`
    may_fall_back: bool = True


@dataclass(frozen=True)
class TextChunk:
    text: str
    restart: bool = False  # a stream broke and began again, so earlier chunks are void


@dataclass(frozen=True)
class Completion:
    message: ChatMessage
    model: str
    provider: str = ""
    prompt: list[ChatMessage] = field(default_factory=list)  # as sent, after any trimming
    reasoning: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0  # those of `prompt_tokens` that the provider had cached
    exempt_tokens: int = 0  # those that it leaves out of its limits, as budgets then do
    cost_usd: float = 0.0
    cut_short: bool = False  # it ran into the token limit
    trimmed_tokens: int = 0  # how much of the request's messages was left out, to make it fit

    def including(self, earlier: "Completion") -> "Completion":
        """This reply, with the usage of a discarded one added."""
        return replace(
            self,
            prompt_tokens=self.prompt_tokens + earlier.prompt_tokens,
            completion_tokens=self.completion_tokens + earlier.completion_tokens,
            cached_tokens=self.cached_tokens + earlier.cached_tokens,
            exempt_tokens=self.exempt_tokens + earlier.exempt_tokens,
            cost_usd=self.cost_usd + earlier.cost_usd,
        )


@dataclass(frozen=True)
class Profile:
    name: str
    provider: str
    context_limit: int  # the most in one request, answer included: the window or the allowance
    prompt_limit: int  # what that leaves for messages and tools
    small: bool  # too small to choose among tools by itself
    minute_tokens: int | None  # the provider's allowances, once known
    daily_tokens: int | None
