"""The answer to a question in several parts."""

from core.agent import offer
from core.agent.checking import checked
from core.agent.coaching.retelling import retell
from core.agent.endings import note_limits
from core.agent.loop import run_loop
from core.agent.planning import findings
from core.agent.prompting import opening_messages
from core.agent.results import numbered
from core.agent.turn import Turn
from core.text.escaping import as_data
from core.text.prompts import render
from core.types.events import Answer
from core.types.plan import Run, Step


async def reply(turn: Turn, run: Run) -> Answer:
    """The loop writes the answer, and can first do whatever the plan left undone."""
    state = turn.state
    if offer.is_coached(turn):
        return (await checked(turn, await _part_by_part(turn, run))).answer
    if not state.messages:
        state.evidence = state.evidence[: run.recalled]
        state.messages = opening_messages(turn)
        chosen = findings.select(run.steps, findings.room(turn))
        turn.add_evidence(chosen)
        shown = set(map(findings.identity, chosen))
        results = [as_data(_result(turn, step, shown)) for step in run.steps if _has_news(step)]
        question = state.messages[-1]
        question.content = render(
            "parts",
            question=question.content,
            results=results,
            cites=any(one.is_citable for one in chosen),
            has_gaps=any(step.status == "failed" for step in run.steps),
            is_unfinished=bool(run.rejected),
        )
    completion = await run_loop(turn)
    note_limits(turn, completion)
    return (await checked(turn, completion.message.content)).answer


def so_far(run: Run) -> str:
    """The results as they are, for a run that ends without a model."""
    found = [step for step in run.steps if step.findings]
    return "\n".join(f"- {step.title}: {' '.join(step.findings[0].text.split())}" for step in found)


async def _part_by_part(turn: Turn, run: Run) -> str:
    """Asked for several answers at once, a small model gives the first."""
    turn.state.evidence = [
        *turn.evidence[: run.recalled],
        *findings.select(run.steps, findings.room(turn)),
    ]
    steps = [step for step in run.steps if step.tool and step.status != "dropped"]
    return "\n\n".join([await retell(turn, s.request, s.findings, s.result) for s in steps])


def _has_news(step: Step) -> bool:
    return bool(step.findings or step.result)


def _result(turn: Turn, step: Step, shown: set[tuple[str, str]]) -> str:
    kept = [one for one in step.findings if findings.identity(one) in shown]
    texts = [numbered(turn, one) if one.is_citable else one.text for one in kept]
    failure = "FAILED: " if step.status == "failed" else ""
    return "\n".join([step.title, *(texts or [failure + step.result])])
