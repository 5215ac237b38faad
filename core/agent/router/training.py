"""Traces and admins' corrections as fine-tuning data, and the refit of the built-in router."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError
from sqlmodel import Session, col, select

from core.agent.deps import AgentDeps
from core.agent.router import weights
from core.agent.router.corpus import Example, built_in_examples
from core.agent.router.endpoint import Verdict, prompt
from core.base.errors import CorvidError
from core.store import audit
from core.store.turns import TurnRecord

_MAX_TRACES = 3000
# A trace only shows what happened, and an admin has said what should have.
_TRACE_WEIGHT = 0.3
_CORRECTION_WEIGHT = 5.0


@dataclass(frozen=True)
class Lesson:
    """A message and the route that it should get."""

    text: str
    previous_text: str
    verdict: Verdict
    corrected: bool

    def as_chat(self, tools: Sequence[str]) -> dict[str, object]:
        """A row in the chat format that fine-tuning tools read."""
        messages = prompt(self.text, {*tools, *self.verdict.tools}, self.previous_text)
        reply = {"role": "assistant", "content": self.verdict.model_dump_json()}
        return {"messages": [*messages, reply]}


async def lessons(deps: AgentDeps, reveal: bool) -> list[Lesson]:
    """What the stored turns teach, oldest first. Taking in private ones is audited."""
    if reveal:
        now = deps.clock.now()
        event = audit.AuditEvent(at=now, action="revealed", actor="cli", subject="router data")
        await deps.db.call(audit.record, event)
    found = []
    last_question: dict[str, str] = {}
    for turn in await deps.db.call(_readable_turns, reveal):
        text = deps.redact(turn.question)
        correction = _correction(turn)
        if verdict := correction or _outcome(turn):
            previous = last_question.get(turn.conversation, "")
            found.append(Lesson(text, previous, verdict, corrected=correction is not None))
        last_question[turn.conversation] = text
    return found


async def train(deps: AgentDeps, taught: Sequence[Lesson]) -> None:
    """Refit on the built-in examples and the lessons. A running bot picks the result up."""
    if not taught:
        raise CorvidError(
            "There are no traces or corrections to learn from. "
            "Turns from DMs and private channels count only with --reveal."
        )
    # A follow-up's route comes from its context, which the classifier does not see.
    traces = [one for one in taught if not one.corrected][-_MAX_TRACES:]
    follow_ups = await deps.router.follow_ups([one.text for one in traces if one.previous_text])
    traces = [one for one in traces if one.text not in follow_ups]
    corrections = [one for one in taught if one.corrected]
    # For the same text, the later in this list wins.
    examples = [*map(_example, traces), *built_in_examples()]
    examples += map(_example, corrections)
    distinct = {example.text.casefold(): example for example in examples}
    classifier = await weights.fit_examples(list(distinct.values()), deps.embedder)
    path = weights.trained_path(deps.settings.home, deps.settings.embeddings)
    await asyncio.to_thread(classifier.save, path)


def _readable_turns(session: Session, reveal: bool) -> list[TurnRecord]:
    rows = select(TurnRecord).where(~col(TurnRecord.erased), TurnRecord.question != "")
    if not reveal:
        rows = rows.where(~col(TurnRecord.private))
    return list(session.exec(rows.order_by(col(TurnRecord.created_at))))


def _correction(turn: TurnRecord) -> Verdict | None:
    try:
        return Verdict.model_validate(turn.route_correction)
    except ValidationError:
        return None


def _outcome(turn: TurnRecord) -> Verdict | None:
    """The route as a turn that went well bore it out: the tools it used, not those offered."""
    if turn.status != "done" or turn.feedback == -1 or not turn.route:
        return None
    routed = Verdict.model_validate(turn.route)
    used = [name for name in turn.tools.split(",") if name]
    if routed.decision == "autonomous_task":
        return routed
    if not used:
        return None if routed.tools or not turn.route.get("sure", True) else routed
    ranked = sorted(used, key=[*routed.tools, *used].index)
    return Verdict(decision="needs_search", tools=ranked, several_parts=routed.several_parts)


def _example(lesson: Lesson) -> Example:
    verdict = lesson.verdict
    label: str = verdict.decision
    if verdict.decision == "needs_search":
        label = verdict.tools[0] if verdict.tools else "web_search"
    weight = _CORRECTION_WEIGHT if lesson.corrected else _TRACE_WEIGHT
    return Example(lesson.text, label, "this install", weight)
