"""Folding a conversation's older turns into a summary, in the background."""

from collections.abc import Sequence
from datetime import datetime
from secrets import token_hex

from pydantic import BaseModel
from sqlmodel import Session

from core.access.budget import BudgetLevel
from core.agent.conversation import without_citations
from core.agent.deps import AgentDeps
from core.agent.room import budget_for
from core.agent.turn import Turn
from core.llm.tokens import clip, clip_middle, estimate
from core.store import conversations, derivations, turns
from core.store.conversations import ConversationSummary, Summary
from core.store.turns import PastTurn
from core.text.escaping import as_data
from core.text.prompts import render
from core.types.llm import ChatMessage, Request
from core.types.messages import conversation_of
from core.work.job import Job

SUMMARY_JOB = "summarize_conversation"

_MOST_TURNS = 5000


class Task(BaseModel):
    conversation: str
    since: datetime
    until: datetime
    tokens: int


class RunningSummary(BaseModel):
    summary: str


async def request_summary(turn: Turn) -> None:
    folding, since = turn.state.folding, turn.state.began_at
    if folding and since and turn.budget_level < BudgetLevel.NO_CRITIC:
        name = conversation_of(turn.message)
        task = Task(conversation=name, since=since, **dict(folding)).model_dump(mode="json")
        key, order = f"{SUMMARY_JOB}:{turn.id}", f"{SUMMARY_JOB}:{name}"
        await turn.deps.work.enqueue(
            SUMMARY_JOB, task, key=key, order=order, owner=turn.caller.identity
        )


async def summarize_conversation(deps: AgentDeps, job: Job) -> None:
    """It reads what all in the conversation could: questions and answers, and no tool's result."""
    task = Task.model_validate(job.payload)
    room = budget_for(await deps.models.measure("reflection"), deps.settings.agent).total // 2
    while True:
        earlier, waiting = await deps.db.call(_unsummarised, task)
        if not waiting:
            return
        lines = _lines_within(waiting, room)
        folded = waiting[: len(lines)]
        text = await _written(deps, job, task, earlier, lines)
        # With no summary, what was asked still says what the conversation was about.
        asked = [earlier.text if earlier else "", *(clip(old.question, 40) for old in folded)]
        text = clip_middle(text or "\n".join(asked).strip(), task.tokens * 3 // 2)
        if not await deps.db.call(_store, task, earlier, folded, deps.redact(text)):
            return


def _unsummarised(session: Session, task: Task) -> tuple[Summary | None, list[PastTurn]]:
    earlier = conversations.summary_of(session, task.conversation)
    if earlier and earlier.since > task.since:  # the conversation has started afresh
        return None, []
    earlier = earlier if earlier and earlier.since == task.since else None
    past = turns.recent(
        session, task.conversation, earlier.until if earlier else task.since, _MOST_TURNS
    )
    return earlier, [old for old in reversed(past) if old.created_at <= task.until]


def _lines_within(past: Sequence[PastTurn], room: int) -> list[str]:
    lines, left = list[str](), room
    for old in past:
        said = f"{old.name or 'User'}: {old.question}\nAssistant: {without_citations(old.answer)}"
        line = clip_middle(said, room)
        if (left := left - estimate(line)) < 0:
            break
        lines.append(as_data(line))
    return lines


async def _written(
    deps: AgentDeps, job: Job, task: Task, earlier: Summary | None, lines: list[str]
) -> str:
    before = as_data(earlier.text) if earlier else ""
    prompt = render("running_summary", earlier=before, lines=lines, words=task.tokens * 2 // 3)
    request = Request(
        [ChatMessage(role="user", content=prompt)],
        "conversation summary",
        "reflection",
        max_tokens=task.tokens * 3 // 2 + 300,
        temperature=0,
        priority="background",
        identity=job.owner,
    )
    return (await deps.models.structured(request, RunningSummary))[0].summary.strip()


def _store(
    session: Session, task: Task, earlier: Summary | None, folded: list[PastTurn], text: str
) -> bool:
    """False if what it was written from has been erased or changed meanwhile."""
    summary_id = token_hex(6)
    sources = [old.ref for old in folded] + ([earlier.ref] if earlier else [])
    derivations.link(session, f"summary:{summary_id}", sources)
    earlier_now, waiting = _unsummarised(session, task)
    if (earlier_now, waiting[: len(folded)]) != (earlier, folded):
        session.rollback()
        return False
    summary = ConversationSummary(
        id=summary_id,
        conversation=task.conversation,
        since=task.since,
        until=folded[-1].created_at,
        last_turn_id=folded[-1].id,
        text=text,
    )
    conversations.replace_summary(session, summary)
    return True
