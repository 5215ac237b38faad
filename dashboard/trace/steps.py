"""A turn's steps: the waterfall, and what went into and came out of each."""

import json
from collections.abc import Sequence
from typing import Any

import streamlit as st
from markupsafe import Markup

from core import events as ev
from core.insight.traces import Trace
from dashboard import text

_MOST_STEPS = 200
_STATUS_TONES = {"done": "good", "failed": "poor", "running": "accent"}


def steps_of(trace: Trace) -> Sequence[ev.Event]:
    """A tool's start is part of its result, and a plan is shown as it last stood."""
    last_plan = trace.of(ev.Planned)[-1:]
    return [
        event
        for event in trace.events
        if not isinstance(event, ev.ToolStarted | ev.Done)
        and (not isinstance(event, ev.Planned) or event is last_plan[0])
    ][:_MOST_STEPS]


def waterfall(trace: Trace) -> Markup:
    steps = steps_of(trace)
    total = max([1, trace.turn.latency_ms or 0, *(step.at_ms for step in steps)])
    lines = []
    for step in steps:
        name, tone = _name_and_tone(step)
        bar = text.bar(step.duration_ms / total, tone, (step.at_ms - step.duration_ms) / total)
        took = text.quiet(text.duration(step.duration_ms))
        lines.append(text.block("step", text.block("", name), bar, took))
    return text.joined(lines)


def show_details(trace: Trace) -> None:
    for step in steps_of(trace):
        if not isinstance(step, ev.Critiqued | ev.Revised):
            with st.expander(text.literal(_name_and_tone(step)[0])):
                _show_step(step, trace.steps_hidden)


def evidence_list(evidence: Sequence[ev.Evidence], hidden: bool = False) -> Markup:
    entries = []
    for one in evidence:
        page = f"page {one.page}" if one.page else ""
        score = "" if one.score is None else f"score {one.score:.2f}"
        facts = text.quiet(one.kind, one.source, page, one.title, one.date, score)
        entries.append(text.block("entry", facts, text.plain(one.text, hidden)))
    return text.joined(entries)


def _name_and_tone(step: ev.Event) -> tuple[str, str]:
    match step:
        case ev.Routed():
            return f"Route: {step.route.decision.replace('_', ' ')}", "quiet"
        case ev.Recalled():
            return f"Recall: {len(step.evidence) or 'nothing'} found", "quiet"
        case ev.Planned():
            return f"Plan: {text.counted(len(step.steps), 'step')}", "quiet"
        case ev.ModelCalled():
            return f"Model: {step.purpose}", "poor" if step.error else "accent"
        case ev.ToolFinished():
            return f"Tool: {step.name}", "good" if step.ok else "poor"
        case ev.ApprovalAsked():
            return f"Approval: {step.name}", "fair"
        case ev.Revised():
            return f"Revision {'kept' if step.kept else 'dropped'}", "fair"
    return "Check", "fair"


def _show_step(step: ev.Event, hidden: bool) -> None:
    match step:
        case ev.Routed(route=route):
            doubt = "" if route.sure else "unsure, so the model chose"
            parts = "several parts" * route.several_parts
            text.show(text.quiet(f"confidence {route.confidence:.0%}", doubt, parts))
            text.show(*map(text.tag, route.tools or ["no tools"]))
        case ev.Recalled():
            nothing = text.quiet("No memory or passage was close enough to the question.")
            text.show(evidence_list(step.evidence, hidden) or nothing)
        case ev.Planned():
            text.show(*(_plan_step(one, hidden) for one in step.steps))
        case ev.ModelCalled():
            _show_model_call(step, hidden)
        case ev.ToolFinished():
            outcome = ("Result", step.output) if step.ok else ("Error", step.error or "")
            notes = text.quiet("reused" * step.cached, "cut short" * step.truncated)
            text.show(
                _part("Arguments", _json(step.arguments), hidden), _part(*outcome, hidden), notes
            )
        case ev.ApprovalAsked():
            text.show(_part("Arguments", _json(step.arguments), hidden))


def _plan_step(step: ev.PlanStep, hidden: bool) -> Markup:
    status = text.tag(step.status, _STATUS_TONES.get(step.status, ""))
    tool = text.tag(step.tool) if step.tool else ""
    return text.block("entry", text.plain(step.title, hidden), status, tool)


def _show_model_call(call: ev.ModelCalled, hidden: bool) -> None:
    tokens = f"{call.prompt_tokens:,} tokens in, {call.completion_tokens:,} out"
    text.show(text.quiet(call.model, tokens, text.money(call.cost_usd) if call.cost_usd else ""))
    if hidden:
        text.show(_part("Prompt and reply", "", hidden))
        return
    outcomes = {
        "Reasoning": call.reasoning,
        "Reply": _with_calls(call.reply, call.tool_calls),
        "Error": call.error,
    }
    text.show(*(_part(name, body) for name, body in outcomes.items() if body))
    prompt, tools = st.tabs(["Prompt", f"Tools offered ({len(call.tools)})"])
    with prompt:
        text.show(*map(_message, call.messages))
    tools.code(_json(call.tools), "json", wrap_lines=True)


def _message(message: dict[str, Any]) -> Markup:
    body = _with_calls(message.get("content", ""), message.get("tool_calls", []))
    return _part(message.get("role", ""), body)


def _with_calls(content: str, calls: Sequence[dict[str, Any]]) -> str:
    lines = [f"{call.get('name')}({call.get('arguments')})" for call in calls]
    return "\n".join(filter(None, [content, *lines]))


def _part(name: str, body: str, hidden: bool = False) -> Markup:
    return text.block("entry", text.quiet(name), text.plain(body, hidden))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)
