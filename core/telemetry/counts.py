"""What a turn adds to the metrics."""

from bisect import bisect_left
from collections.abc import Iterator

from core.store.counters import Count
from core.telemetry.ended_turn import EndedTurn, status_of, tool_name
from core.types.events import ModelCalled, ToolFinished

LATENCY_BOUNDS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, float("inf"))  # seconds


def counts_of(turn: EndedTurn) -> Iterator[Count]:
    platform, seconds = turn.message.place.platform, turn.latency_ms / 1000
    bound = LATENCY_BOUNDS[bisect_left(LATENCY_BOUNDS, seconds)]
    yield Count("turns", (platform, turn.answer.decision or "none", status_of(turn.answer)))
    yield Count("turns_within", (platform, str(bound)))
    yield Count("turn_seconds", (platform,), seconds)
    for event in turn.events:
        if isinstance(event, ModelCalled) and event.error:
            yield Count("model_failures", (event.model,))
        elif isinstance(event, ToolFinished):
            outcome = "ok" if event.ok else "failed"
            yield Count("tool_calls", (tool_name(event, turn.tools), outcome))
