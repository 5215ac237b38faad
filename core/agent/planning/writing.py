"""The body of a report, from the findings that are the turn's evidence."""

from itertools import takewhile

from core.agent.coaching.orders import without_orders
from core.agent.planning import findings
from core.agent.prompting import system_message
from core.agent.results import numbered
from core.agent.turn import Turn
from core.knowledge.citations import label
from core.llm.tokens import CUT_MARK, estimate
from core.text.escaping import as_data, as_literal
from core.text.prompts import render
from core.text.sentences import rough_sentences
from core.text.words import terms
from core.types.events import Evidence
from core.types.llm import ChatMessage, Request
from core.types.plan import Run, Step

CUT_SHORT = "*The report was cut short here, at the model's length limit.*"

_QUOTATION_TOKENS = 90


async def body(turn: Turn, run: Run, has_findings: bool = True) -> str:
    """Markdown that cites the evidence by number. Empty if the model wrote nothing."""
    if turn.deps.models.profile("reasoning").small:
        return quotations(turn, run)  # it would invent
    shown = [
        numbered(turn, one) if one.is_citable else one.text
        for one in turn.evidence
        if one.ref not in turn.state.in_history
    ]
    prompt = render(
        "report",
        goal=run.goal,
        has_findings=has_findings,
        findings=list(map(as_data, shown)),
        missing=[step.title for step in run.steps[: run.first_planned] if step.status == "failed"],
        words=700 if run.kind == "research" else 450,
    )
    messages = [system_message(turn), *turn.state.history, ChatMessage(role="user", content=prompt)]
    completion = await turn.model.complete(
        Request(messages, "report", "reasoning", priority="long")
    )
    text = completion.message.content.strip()
    return f"{text}\n\n{CUT_SHORT}" if text and completion.cut_short else text


def quotations(turn: Turn, run: Run) -> str:
    """Under each aspect, the most telling sentences of its two best findings."""
    sections = []
    for step, quotes in _quotes_by_step(turn, run):
        lines = [f"- {as_literal(quote.text)} {_mark(turn, quote)}".rstrip() for quote in quotes]
        if lines:
            sections.append("\n".join([f"## {as_literal(step.title)}\n", *lines]))
    return "\n\n".join(sections)


def _quotes_by_step(turn: Turn, run: Run) -> list[tuple[Step, list[Evidence]]]:
    result, seen = [], set[str]()
    for step in run.steps:
        quotes = []
        for finding in _shown(turn, step)[:2]:
            text = _quotation(step, finding)
            if text and not any(text in other or other in text for other in seen):
                seen.add(text)
                quotes.append(finding.model_copy(update={"text": text}))
        result.append((step, quotes))
    return result


def _quotation(step: Step, finding: Evidence) -> str:
    """Whole sentences that follow each other, from the one that says most about the step."""
    text = without_orders(finding.text) if finding.kind == "web" else finding.text
    whole = [piece for piece in rough_sentences(text) if not piece.endswith(CUT_MARK)] or [""]

    def worth(piece: str) -> tuple[bool, bool, int]:
        own = set(terms(piece))
        is_prose = piece.endswith((".", "!", "。"))
        return not own.isdisjoint(step.marks), is_prose, len(own.intersection(terms(step.input)))

    first, *rest = whole[whole.index(max(whole, key=worth)) :]
    kept = [first]
    for piece in takewhile(lambda piece: worth(piece)[1], rest):
        if estimate(" ".join([*kept, piece])) > _QUOTATION_TOKENS:
            break
        kept.append(piece)
    return " ".join(kept)


def _shown(turn: Turn, step: Step) -> list[Evidence]:
    known = set(map(findings.identity, turn.evidence))
    return [finding for finding in step.findings if findings.identity(finding) in known]


def _mark(turn: Turn, quote: Evidence) -> str:
    """Passages of one page or section share a number in the end, so any of them will do."""
    labels = [label(one) for one in turn.evidence if one.is_citable]
    return f"[{labels.index(label(quote)) + 1}]" if quote.is_citable else ""
