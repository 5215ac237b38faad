"""What a tool is given and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from core.audience import Caller
from core.errors import CorvidError
from core.events import Evidence
from core.messages import Message

if TYPE_CHECKING:
    from core.services import Services


class ToolError(CorvidError):
    """A failure that the model can act on. Its text goes back as the result."""

    def __init__(self, message: str, truncated: bool = False) -> None:
        super().__init__(message)
        self.truncated = truncated


@dataclass(frozen=True)
class ToolContext:
    services: "Services"
    caller: Caller
    message: Message  # the one being answered
    call_key: str = ""  # the same when a call is repeated after a crash
    turn_id: str = ""
    known_urls: frozenset[str] = frozenset()  # those that the person or a tool result supplied
    folder: Path | None = None  # in place of the person's own workspace


@dataclass(frozen=True)
class ToolOutput:
    """With citable `sources`, the model is shown those, numbered, in place of `text`."""

    text: str
    sources: list[Evidence] = field(default_factory=list)
    truncated: bool = False  # the tool itself left something out


class ToolResult(BaseModel):
    ok: bool
    output: str = ""
    error: str | None = None
    truncated: bool = False
    duration_ms: float = 0
    sources: list[Evidence] = []
