"""What a tool is given and what it gives back."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from core.base.clock import Clock
from core.base.errors import CorvidError
from core.settings import Settings
from core.types.audience import Caller
from core.types.context import SEARCH_TOKENS, AttachedFile, Coverage
from core.types.events import Evidence
from core.types.messages import Message


class ToolError(CorvidError):
    """A failure that the model can act on. Its text goes back as the result."""

    def __init__(self, message: str, truncated: bool = False) -> None:
        super().__init__(message)
        self.truncated = truncated


@dataclass(frozen=True)
class ToolContext:
    settings: Settings
    clock: Clock
    caller: Caller
    message: Message  # the one being answered
    call_key: str = ""  # the same when a call is repeated after a crash
    turn_id: str = ""
    known_urls: frozenset[str] = frozenset()  # those that the person or a tool result supplied
    folder: Path | None = None  # in place of the person's own workspace
    room: int = 2000  # the tokens of a result that the model is shown at once
    files: tuple[AttachedFile, ...] = ()  # the conversation's, oldest first
    began_at: datetime | None = None  # the conversation
    usable_tools: frozenset[str] = frozenset()  # the registry fills this in

    @property
    def search_room(self) -> int:
        """The tokens for what a search finds. The rest of `room` is for headers."""
        return min(self.room * 4 // 5, SEARCH_TOKENS)


@dataclass(frozen=True)
class ToolOutput:
    """With citable `sources`, the model is shown those, numbered, in place of `text`."""

    text: str
    sources: list[Evidence] = field(default_factory=list)
    truncated: bool = False  # the tool itself left something out
    note: str = ""  # for the model, after the result: how to read on
    coverage: Coverage | None = None  # how much of a file this is, which the asker is told
    caveats: list[str] = field(default_factory=list)  # shown to the asker, above the answer


class ToolResult(BaseModel):
    ok: bool
    output: str = ""
    error: str | None = None
    truncated: bool = False
    duration_ms: float = 0
    sources: list[Evidence] = []
    note: str = ""
    coverage: Coverage | None = None
    caveats: list[str] = []
