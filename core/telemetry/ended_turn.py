"""What telemetry sees of a turn."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime

from core.types.events import Answer, Event, ToolFinished
from core.types.messages import Message


@dataclass(frozen=True)
class EndedTurn:
    id: str
    message: Message
    began: datetime
    latency_ms: float
    events: Sequence[Event]
    answer: Answer
    tools: Container[str]  # the names of those that exist


def status_of(answer: Answer) -> str:
    if answer.error:
        return "failed"
    return answer.source if answer.source in ("stopped", "refused") else "answered"


def tool_name(call: ToolFinished, tools: Container[str]) -> str:
    """A name that the model made up could hold anything."""
    return call.name if call.name in tools else "unknown"
