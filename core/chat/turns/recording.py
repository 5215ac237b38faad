"""Storing how a turn ended."""

import logging
import random
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from sqlmodel import Session

from core.agent.critic import score
from core.agent.turn import Turn
from core.chat.deps import ChatDeps
from core.plugin.feature import Learned
from core.store import counters, journal, memories, posts, turns, work
from core.telemetry.counts import counts_of
from core.telemetry.ended_turn import EndedTurn
from core.types.events import AXES, Answer, Critiqued, Done, Event

log = logging.getLogger(__name__)

_WORTH_SCORING_CHARACTERS = 200  # a sample of greetings would say nothing


async def finish(
    deps: ChatDeps, turn: Turn, answer: Answer, learned: Sequence[Learned] = ()
) -> None:
    """End the turn and its work in one transaction, and only then tell whoever waits."""
    state, now = turn.state, deps.clock.now()
    figures = _figures(turn, answer)
    text = {"question": deps.redact(turn.question), "answer": answer.response}
    used = [int(ref[7:]) for ref in state.sources if ref.startswith("memory:")]
    ended = EndedTurn(
        turn.id,
        turn.message,
        began=turn.job.created_at,
        latency_ms=figures["latency_ms"],
        events=turn.trace.events,
        answer=answer,
        tools={tool.name for tool in deps.tools.all()},
    )

    def write(session: Session, keep: bool) -> None:
        turns.change(session, turn.id, figures | (text if keep else {}))
        for kept in learned if keep else ():
            kept.write(session)
        if state.steps_taken:
            journal.clear(session, [turn.id])
        if used:
            memories.mark_used(session, used, now)
        if turn.id in deps.watchers:  # a watcher in another process takes them itself
            answer.notices = posts.take_notices(session, turn.caller.identity)
        counters.add(session, counts_of(ended))
        work.finish(session, turn.job.id, now)

    turn.trace.record(Done(answer=answer.model_copy()))
    await turn.trace.store(write, sync=False)  # if it is lost, the turn resumes and ends again
    turn.job.has_ended = True
    if turn.trace.is_erased:
        await deps.erasure.scrub()  # its reply passed through the post journal
    turn.trace.announce(Done(answer=answer, at_ms=turn.trace.elapsed_ms))
    deps.work.wake()
    deps.tracing.export(ended)
    log.info("Answered on %s in %.0f ms.", turn.message.place.platform, figures["latency_ms"])


async def score_afterwards(turn: Turn, answer: Answer) -> None:
    """Have the critic score a sample of the direct answers, now that nobody waits."""
    rate = turn.deps.settings.critic.sample_rate
    is_worth_it = rate == 1 or len(answer.response) >= _WORTH_SCORING_CHARACTERS
    if answer.source != "model" or turn.state.scores or not is_worth_it or random.random() >= rate:
        return

    def note_scores(event: Event) -> None:
        if isinstance(event, Critiqued) and event.critique:
            turn.state.scores = event.critique.scores

    turn.trace.listeners = [note_scores]
    await score(turn, answer.response)
    figures = _scores(turn) | turn.state.tally.model_dump()
    await turn.trace.store(lambda session, _: turns.change(session, turn.id, figures))


def _figures(turn: Turn, answer: Answer) -> dict[str, Any]:
    state = turn.state
    ending = "stopped" if answer.source == "stopped" else "done"
    return {
        **state.tally.model_dump(),
        **_scores(turn),
        "status": "failed" if answer.error else ending,
        # What follows the first line is a server's own words, which may quote the prompt.
        "error": answer.error and answer.error.partition("\n")[0],
        "decision": answer.decision,
        "route": state.route.model_dump() if state.route else {},
        "tools": f",{','.join(state.tools_used)}," if state.tools_used else "",
        "latency_ms": turn.trace.elapsed_ms,
        "grounded": answer.grounded,
        "grounding": state.grounding,
        "confidence": answer.confidence,
        "unanswered": state.unanswered,
        "unsupported": answer.grounded is False and _is_held_to_evidence(turn, answer),
    }


def _is_held_to_evidence(turn: Turn, answer: Answer) -> bool:
    """One from the model's own knowledge is not held to the memories recalled beside it."""
    read_a_file = any(one.kind in ("document", "attachment") for one in turn.evidence)
    return read_a_file or answer.source != "model" or answer.confidence is not None


def _scores(turn: Turn) -> dict[str, Any]:
    scores = turn.state.scores
    mean = round(fmean(scores.values()), 3) if scores else None
    return {"score": mean, **{f"score_{axis}": scores.get(axis) for axis in AXES}}
