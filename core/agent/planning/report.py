"""A run's report. A model writes the body; code adds what is missing, and the sources."""

import re
from contextlib import suppress

from core.agent.checking import FAILED_CHECK, checked
from core.agent.planning import findings, writing
from core.agent.planning.drafting import titled
from core.agent.turn import Turn
from core.knowledge.citations import Cited, cite, label
from core.llm.tokens import estimate
from core.text.escaping import as_literal
from core.types.events import Answer
from core.types.llm import ModelUnavailable
from core.types.messages import CHAT_PLATFORMS
from core.types.plan import Run

_FROM_KNOWLEDGE = "I found no sources on this, so it is from the model's own knowledge, unchecked."
_SUMMARY_CHARACTERS = 900
_HEADING = re.compile(r"#{1,6} |\*\*[^*\n]+\*\*:?\s*$")


async def write_report(turn: Turn, run: Run) -> Answer:
    if not _choose_evidence(turn, run):
        return await _from_knowledge(turn, run)
    try:
        draft = await writing.body(turn, run)
    except ModelUnavailable as error:
        return excerpts(turn, run, f"{error} These are the findings as I gathered them.")
    if not draft:
        return excerpts(turn, run, "These are the findings as I gathered them.")
    result = await checked(turn, draft)
    if result.cited is None:
        return result.answer
    caution = FAILED_CHECK if result.answer.warn else ""
    return _presented(turn, run, result.answer, result.cited, caution)


def excerpts(turn: Turn, run: Run, why: str) -> Answer:
    """A report in the sources' own words, for when no model can write one."""
    if not _choose_evidence(turn, run):
        return _nothing_found(turn, run)
    cited = cite(f"{why}\n\n{writing.quotations(turn, run)}", turn.evidence)
    return _presented(turn, run, Answer(response="", source="passages"), cited)


def gaps(run: Run) -> list[str]:
    """The aspects of the first plan that came to nothing, each as a line of a list."""
    lines = []
    for step in run.steps[: run.first_planned]:
        if not step.required and any(other.marks for other in run.steps):
            continue  # It was not asked for, and only a small model or code thought of it.
        if step.marks and step.status == "failed" and not step.findings:
            lines.append(f"- {as_literal(step.title)} (not in these words)")
        elif step.tool and step.status == "failed":
            lines.append(f"- {as_literal(step.title)}{' (only in part)' * bool(step.findings)}")
        elif step.tool and step.status == "dropped" and step.required and not step.findings:
            lines.append(f"- {as_literal(step.title)} (not searched for)")
    return lines


def _choose_evidence(turn: Turn, run: Run) -> bool:
    """Narrow the evidence to what the writer is shown, so that nothing else can be cited."""
    room = min(findings.room(turn), turn.deps.models.profile("reasoning").context_limit // 3)
    known = [one for one in turn.evidence[: run.recalled] if not one.is_citable]
    files = [one for one in known if one.kind == "attachment"]
    excerpted = [file for file in files if file.ref not in turn.state.in_history]
    for file in excerpted:
        file.text = findings.compress(file.text, run.goal, room // 2 // len(excerpted))
    room -= sum(estimate(file.text) for file in excerpted)
    findings.shorten(run.steps, room)
    chosen = findings.select(run.steps, room)
    turn.state.evidence, run.recalled = [*known, *chosen], len(known)
    return bool(chosen) or any(file.source in turn.state.at_hand for file in files)


def _nothing_found(turn: Turn, run: Run) -> Answer:
    turn.state.unanswered = True
    parts = ["I could not find any sources on this, so I have not written a report."]
    if missing := gaps(run):
        parts.append("\n".join(["Not found:", *missing]))
    return Answer(response="\n\n".join(filter(None, [*parts, _outage(run)])), source="tools")


async def _from_knowledge(turn: Turn, run: Run) -> Answer:
    """A help desk answers from its documents alone, and a small model would invent."""
    body = ""
    if not (turn.caller.in_help_desk or turn.deps.models.profile("reasoning").small):
        with suppress(ModelUnavailable):
            body = await writing.body(turn, run, has_findings=False)
    if not body:
        return _nothing_found(turn, run)
    text = f"*{f'{_FROM_KNOWLEDGE} {_outage(run)}'.strip()}*\n\n{cite(body, []).body}"
    return Answer(response=text, report=turn.deps.redact(text) if run.kind == "research" else None)


def _outage(run: Run) -> str:
    causes = " ".join(as_literal(cause) for cause in dict.fromkeys(run.broken.values()))
    return f"Searching did not work: {causes}" if causes else ""


def _presented(turn: Turn, run: Run, answer: Answer, cited: Cited, caution: str = "") -> Answer:
    body, missing = cited.body.strip(), gaps(run)
    title = "" if body.startswith("# ") else f"# {as_literal(titled(run.goal))}"
    sources = [f"{number}. {label(one)}" for number, one in enumerate(cited.sources, 1)]
    parts = [title, body, caution and f"*{caution}*"]
    parts += [_section("## Not found\n", missing), _section("## Sources\n", sources)]
    answer.response = answer.report = turn.deps.redact("\n\n".join(filter(None, parts)) + "\n")
    if turn.message.place.platform in CHAT_PLATFORMS:
        summary = [
            _opening(body),
            _section("**Not found**", missing),
            "The full report is attached.",
            writing.CUT_SHORT * (writing.CUT_SHORT in body),
        ]
        answer.response = cite("\n\n".join(filter(None, summary)), cited.sources).text
    turn.state.unanswered = False
    return answer


def _section(heading: str, lines: list[str]) -> str:
    return "\n".join([heading, *lines]) if lines else ""


def _opening(body: str) -> str:
    """The first section's whole lines, which the writer is asked to make a summary."""
    kept: list[str] = []
    for line in body.splitlines():
        is_heading, length = _HEADING.match(line), len("".join(kept))
        if length and (length + len(line) > _SUMMARY_CHARACTERS or (is_heading and length > 200)):
            break
        if not is_heading:
            kept.append(line)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()
