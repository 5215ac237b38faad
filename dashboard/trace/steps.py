"""A turn's steps as a waterfall. Each opens to show what went into it and what came out."""

import json
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from core.admin.insight.traces import Trace
from core.types import events as ev
from core.types.context import PARTS, ContextBudget
from dashboard import text

_STATUS_TONES = {"done": "good", "failed": "poor", "running": "accent"}


def waterfall(trace: Trace) -> Markup:
    steps = _steps_of(trace)
    total = max([1, trace.turn.latency_ms or 0, *(step.at_ms for step in steps)])
    lines = []
    for step in steps:
        name, tone = _name_and_tone(step)
        bar = text.bar(step.duration_ms / total, tone, (step.at_ms - step.duration_ms) / total)
        line = text.block(
            "step", text.block("", name), bar, text.quiet(text.duration(step.duration_ms))
        )
        lines.append(text.folded(line, *_details(step, trace.steps_hidden)))
    return text.joined(lines)


def evidence_list(evidence: Sequence[ev.Evidence], hidden: bool = False) -> Markup:
    entries = []
    for one in evidence:
        page = f"page {one.page}" if one.page else ""
        score = "" if one.score is None else f"score {one.score:.2f}"
        facts = text.quiet(one.kind, one.source, page, one.title, one.author, one.date, score)
        entries.append(text.block("entry", facts, text.plain(one.text, hidden)))
    return text.joined(entries)


def room_spent(budget: ContextBudget) -> Markup:
    """What each part of the first prompt took, and what the model was told that it lacks."""
    spent = {part: budget.spent[part] for part in PARTS if part in budget.spent}
    total = sum(spent.values())
    parts = (
        text.block(
            "step",
            text.block("", part.title()),
            text.bar(n / total, "accent"),
            text.quiet(f"{n:,}"),
        )
        for part, n in spent.items()
    )
    whole = text.quiet(f"{total:,} of {budget.total:,} used", f"{budget.reserve:,} kept for tools")
    return text.joined([*parts, whole, *(_part("Left out", one) for one in budget.left_out)])


def _steps_of(trace: Trace) -> Sequence[ev.Event]:
    """A tool's start is part of its result, and a plan stands where it was made, as it ended."""
    plans = trace.of(ev.Planned)
    steps: list[ev.Event] = []
    for event in trace.events:
        if plans and event is plans[0]:
            steps.append(event.model_copy(update={"steps": plans[-1].steps}))
        elif not isinstance(event, ev.Planned | ev.ToolStarted | ev.Done):
            steps.append(event)
    return steps


def _name_and_tone(step: ev.Event) -> tuple[str, str]:
    match step:
        case ev.Routed():
            return f"Route: {step.route.decision.replace('_', ' ')}", "muted"
        case ev.Recalled():
            return f"Recall: {len(step.evidence) or 'nothing'} found", "muted"
        case ev.Planned():
            return f"Plan: {text.counted(len(step.steps), 'step')}", "muted"
        case ev.ModelCalled():
            return f"Model: {step.purpose}", "poor" if step.error else "accent"
        case ev.ToolFinished():
            return f"Tool: {step.name}", "good" if step.ok else "poor"
        case ev.ApprovalAsked():
            return f"Approval: {step.name}", "fair"
        case ev.Revised():
            return f"Revision {'kept' if step.kept else 'dropped'}", "fair"
    return "Check", "fair"


def _details(step: ev.Event, hidden: bool) -> list[Markup]:
    match step:
        case ev.Routed(route=route):
            doubt = "" if route.sure else "unsure, so the model chose"
            parts = "several parts" * route.several_parts
            facts = text.quiet(f"confidence {route.confidence:.0%}", doubt, parts)
            return [facts, *map(text.tag, route.tools or ["no tools"])]
        case ev.Recalled():
            nothing = text.quiet("No memory or passage was close enough to the question.")
            return [evidence_list(step.evidence, hidden) or nothing]
        case ev.Planned():
            return [_plan_step(one, hidden) for one in step.steps]
        case ev.ModelCalled():
            return _model_call(step, hidden)
        case ev.ToolFinished():
            outcome = ("Result", step.output) if step.ok else ("Error", step.error or "")
            notes = text.quiet("reused" * step.cached, "cut short" * step.truncated)
            return [
                _arguments(step.arguments, hidden),
                text.block("code", _part(*outcome, hidden)),
                notes,
            ]
        case ev.ApprovalAsked():
            return [_arguments(step.arguments, hidden)]
        case ev.Revised():
            return [_part("Why", step.reason, hidden)]
        case ev.Critiqued():
            return [_figures_of_check(step), _part("Draft", step.draft, hidden)]
    return []


def _figures_of_check(check: ev.Critiqued) -> Markup:
    scores = check.critique.scores if check.critique else {}
    axes = (f"{axis} {score:.0%}" for axis, score in scores.items())
    return text.quiet(f"grounding check {text.percent(check.grounding.grounding)}", *axes)


def _plan_step(step: ev.PlanStep, hidden: bool) -> Markup:
    status = text.tag(step.status, _STATUS_TONES.get(step.status, ""))
    tool = text.tag(step.tool) if step.tool else ""
    return text.block("entry", text.plain(step.title, hidden), status, tool)


def _model_call(call: ev.ModelCalled, hidden: bool) -> list[Markup]:
    cached = f" ({call.cached_tokens:,} cached)" * bool(call.cached_tokens)
    facts = text.quiet(
        call.model,
        f"{call.prompt_tokens:,} tokens in{cached}, {call.completion_tokens:,} out",
        f"{call.trimmed_tokens:,} trimmed to fit" * bool(call.trimmed_tokens),
        "cut off at the length limit" * call.cut_short,
        text.money(call.cost_usd) if call.cost_usd else "",
    )
    if hidden:
        return [facts, _part("Prompt and reply", "", hidden)]
    parts = [facts, *map(_message, call.messages)]
    if call.tools:
        names = ", ".join(tool["name"] for tool in call.tools)
        parts.append(
            text.folded(text.quiet(f"Tools offered: {names}"), text.plain(_json(call.tools)))
        )
    outcomes = {
        "Reasoning": call.reasoning,
        "Reply": _with_calls(call.reply, call.tool_calls),
        "Error": call.error,
    }
    return parts + [_part(name, body) for name, body in outcomes.items() if body]


def _message(message: dict[str, Any]) -> Markup:
    body = _with_calls(message.get("content", ""), message.get("tool_calls", []))
    return _part(f"Prompt, {message['role']}", body)


def _with_calls(content: str, calls: Sequence[dict[str, Any]]) -> str:
    lines = [f"{call.get('name')}({call.get('arguments')})" for call in calls]
    return "\n".join(filter(None, [content, *lines]))


def _arguments(arguments: dict[str, Any], hidden: bool) -> Markup:
    """Text stands as it was written, so that a query or a script keeps its lines."""
    lines = (f"{k}: {v if isinstance(v, str) else _json(v)}" for k, v in arguments.items())
    return text.block("code", _part("Arguments", "\n".join(lines), hidden))


def _part(name: str, body: str, hidden: bool = False) -> Markup:
    return text.block("entry", text.quiet(name), text.plain(body, hidden))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)
