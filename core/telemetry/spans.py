"""A turn's events as spans, under OpenTelemetry's GenAI conventions. Text is always left out."""

from collections.abc import Container, Mapping
from hashlib import sha256
from typing import NamedTuple

from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context
from opentelemetry.util.types import AttributeValue

from core.telemetry.ended_turn import EndedTurn, status_of, tool_name
from core.types.events import Event, ModelCalled, Recalled, ToolFinished
from core.types.messages import conversation_of

_AGENT = "Corvid"
_PROVIDER_NAMES = {"gemini": "gcp.gemini"}  # where the conventions' name is not ours

Attributes = Mapping[str, AttributeValue | None]


class _Step(NamedTuple):
    operation: str
    subject: str
    kind: SpanKind
    about: Attributes


def record_spans(tracer: Tracer, turn: EndedTurn) -> None:
    began_ns = int(turn.began.timestamp() * 1e9)
    # On the API, a conversation's key holds the name that its user chose.
    conversation = sha256(conversation_of(turn.message).encode()).hexdigest()[:16]

    def record(step: _Step, parent: Context, from_ms: float, to_ms: float) -> Span:
        name = f"{step.operation} {step.subject}".strip()
        about = {"gen_ai.operation.name": step.operation, "gen_ai.conversation.id": conversation}
        about_all = {key: value for key, value in step.about.items() if value is not None} | about
        start = began_ns + int(max(0, from_ms) * 1e6)
        span = tracer.start_span(name, parent, step.kind, about_all, start_time=start)
        if "error.type" in about_all:
            span.set_status(StatusCode.ERROR)
        span.end(began_ns + int(to_ms * 1e6))
        return span

    root = set_span_in_context(record(_of_turn(turn), Context(), 0, turn.latency_ms))
    for event in turn.events:
        if step := _of_event(event, turn.tools):
            record(step, root, event.at_ms - event.duration_ms, event.at_ms)


def _of_turn(turn: EndedTurn) -> _Step:
    about = {
        "gen_ai.agent.name": _AGENT,
        "corvid.trace_id": turn.id,
        "corvid.platform": turn.message.place.platform,
        "corvid.route": turn.answer.decision,
        "corvid.status": status_of(turn.answer),
        "corvid.grounded": turn.answer.grounded,
        "error.type": "turn_failed" if turn.answer.error else None,
    }
    return _Step("invoke_agent", _AGENT, SpanKind.INTERNAL, about)


def _of_event(event: Event, tools: Container[str]) -> _Step | None:
    match event:
        case ModelCalled():
            return _Step("chat", event.model, SpanKind.CLIENT, _of_call(event))
        case ToolFinished():
            name = tool_name(event, tools)
            about = {"gen_ai.tool.name": name, "error.type": None if event.ok else "tool_error"}
            return _Step("execute_tool", name, SpanKind.INTERNAL, about)
        case Recalled():
            return _Step("retrieval", "", SpanKind.CLIENT, {"corvid.results": len(event.evidence)})
    return None


def _of_call(call: ModelCalled) -> Attributes:
    asked = {
        "gen_ai.provider.name": _PROVIDER_NAMES.get(call.provider, call.provider),
        "gen_ai.request.model": call.model,
        "corvid.purpose": call.purpose,
    }
    if call.error:
        return {**asked, "error.type": "model_error"}
    ending = "length" if call.cut_short else "tool_calls" if call.tool_calls else "stop"
    return {
        **asked,
        "gen_ai.response.model": call.model,
        "gen_ai.response.finish_reasons": [ending],
        "gen_ai.usage.input_tokens": call.prompt_tokens,
        "gen_ai.usage.output_tokens": call.completion_tokens,
        "gen_ai.usage.cache_read.input_tokens": call.cached_tokens,
        "corvid.cost_usd": call.cost_usd,
    }
