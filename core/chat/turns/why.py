"""What is behind an answer, in words for the person who asked."""

from collections.abc import Iterable, Sequence

from core.knowledge.citations import label
from core.llm.tokens import clip
from core.store.turns import TurnRecord
from core.text.escaping import as_code_block, as_literal
from core.types.events import Critiqued, Event, Evidence, Recalled, ToolFinished

_MOST_ITEMS = 8
_QUERY_TOKENS = 600


def explain(turn: TurnRecord, events: Sequence[Event]) -> str:
    if turn.erased:
        return "Something that this answer drew on has been forgotten, and its trace with it."
    calls = [event for event in events if isinstance(event, ToolFinished)]
    evidence = [one for event in events if isinstance(event, Recalled) for one in event.evidence]
    evidence.sort(key=lambda one: one.kind == "document" and one.score is None)  # earlier turns'
    evidence += [one for call in calls for one in call.sources]
    sections = [
        _listed("Tools", map(_call, calls)),
        _queries(calls),
        _listed(
            "Sources",
            (label(one) for one in evidence if one.is_citable or one.kind == "attachment"),
        ),
        _listed("Memories", (_memory(one) for one in evidence if one.kind == "memory")),
    ]
    budgets = [one.budget for one in events if isinstance(one, Recalled) and one.budget]
    sections.append(_listed("Left out", map(_short, budgets[-1].left_out if budgets else ())))
    if not any(sections):
        sections = ["I used no tools, documents or memories: this came from the model alone."]
    tokens = turn.prompt_tokens + turn.completion_tokens
    footer = " · ".join(filter(None, (turn.model, f"{tokens:,} tokens", f"reference `{turn.id}`")))
    return "\n\n".join(filter(None, [*sections, _checks(turn, events), footer]))


def _checks(turn: TurnRecord, events: Sequence[Event]) -> str:
    reviews = [event for event in events if isinstance(event, Critiqued)]
    final = next((one for one in reviews if one.grounding.grounding == turn.grounding), None)
    lines = ["Grounding: unchecked"]
    if turn.grounding is not None:
        lines = [f"Grounding: {turn.grounding:.0%}, {'passed' if turn.grounded else 'failed'}"]
    lines += [
        f"Unsupported: {_short(text)}"
        for text in (final.grounding.unsupported if final else [])[:3]
    ]
    scores = {
        axis: value for axis, value in turn if axis.startswith("score_") and value is not None
    }
    axes = ", ".join(f"{axis.removeprefix('score_')} {value:.0%}" for axis, value in scores.items())
    return _listed("Checks", [*lines, f"Critic: {axes or 'not scored'}"])


def _call(call: ToolFinished) -> str:
    given = (str(value) for name, value in call.arguments.items() if name != "sql")
    arguments = _short(", ".join(given)) or "its query is below" * ("sql" in call.arguments)
    outcome = _short(call.output) if call.ok else f"failed: {_short(call.error or '')}"
    return f"{as_literal(call.name)} ({arguments}) → {outcome}"


def _queries(calls: Sequence[ToolFinished]) -> str:
    """In full, so that the asker can check what was counted."""
    queries = dict.fromkeys(str(one.arguments["sql"]) for one in calls if "sql" in one.arguments)
    blocks = [as_code_block(clip(sql, _QUERY_TOKENS)) for sql in [*queries][-_MOST_ITEMS:]]
    return "\n".join(["**Queries**", *blocks]) if blocks else ""


def _memory(memory: Evidence) -> str:
    return f"{_short(memory.text)} ({memory.date})" if memory.date else _short(memory.text)


def _listed(title: str, items: Iterable[str]) -> str:
    lines = [f"- {item}" for item in dict.fromkeys(items)][:_MOST_ITEMS]
    return "\n".join([f"**{title}**", *lines]) if lines else ""


def _short(text: str) -> str:
    return as_literal(clip(text, 40))
