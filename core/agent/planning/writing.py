"""The body of a report, from the findings that are the turn's evidence."""

from core.agent.planning import findings
from core.agent.planning.state import Run, Step
from core.agent.prompting import as_data, numbered, system_message
from core.agent.prompts import render
from core.agent.turn import Turn
from core.events import Evidence
from core.knowledge.citations import as_literal
from core.llm.types import ChatMessage, Request

_QUOTATION_TOKENS = 70


async def body(turn: Turn, run: Run) -> str:
    """Markdown that cites the evidence by number. Empty if the model wrote nothing."""
    shown = [numbered(turn, one) if one.is_citable else one.text for one in turn.evidence]
    prompt = render(
        "report",
        goal=run.goal,
        findings=list(map(as_data, shown)),
        missing=[step.title for step in run.steps[: run.first_planned] if step.status == "failed"],
        words=700 if run.kind == "research" else 450,
    )
    messages = [system_message(turn), *turn.state.history, ChatMessage(role="user", content=prompt)]
    completion = await turn.complete(Request(messages, "report", "reasoning", priority="long"))
    text = completion.message.content.strip()
    return (text.rpartition("\n")[0] or text) if completion.cut_short else text


def quotations(turn: Turn, run: Run) -> str:
    """Under each aspect, the most telling sentences of its two best findings."""
    sections, seen = [], set()
    for step in run.steps:
        lines = []
        for finding in _shown(turn, step)[:2]:
            text = findings.compress(finding.text, f"{step.title} {step.input}", _QUOTATION_TOKENS)
            if text not in seen:
                seen.add(text)
                lines.append(f"- {as_literal(text)} {_mark(turn, finding)}".rstrip())
        if lines:
            sections.append("\n".join([f"## {as_literal(step.title)}\n", *lines]))
    return "\n\n".join(sections)


def _shown(turn: Turn, step: Step) -> list[Evidence]:
    known = set(map(findings.identity, turn.evidence))
    return [finding for finding in step.findings if findings.identity(finding) in known]


def _mark(turn: Turn, finding: Evidence) -> str:
    return numbered(turn, finding).partition(" ")[0] if finding.is_citable else ""
