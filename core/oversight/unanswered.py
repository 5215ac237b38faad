"""The channel questions that went unanswered, grouped by topic."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlmodel import Session, col, or_, select

from core.knowledge.citations import as_literal
from core.llm.tokens import clip
from core.oversight.alerts import tell_admins
from core.store.turns import TurnRecord
from core.work.job import Job

if TYPE_CHECKING:
    from core.services import Services

WEEK = timedelta(days=7)

_MOST_QUESTIONS = 500
_MOST_TOPICS = 15
_SAME_TOPIC = 0.55  # cosine similarity


@dataclass(frozen=True)
class Topic:
    turns: list[TurnRecord]  # the most typical question first


def unanswered_since(session: Session, since: datetime) -> list[TurnRecord]:
    """From open channels only: admins do not read DMs and private channels."""
    rows = select(TurnRecord).where(
        TurnRecord.created_at > since,
        or_(col(TurnRecord.unanswered), TurnRecord.feedback == -1),
        ~col(TurnRecord.private),
        TurnRecord.question != "",
    )
    return list(
        session.exec(rows.order_by(col(TurnRecord.created_at).desc()).limit(_MOST_QUESTIONS))
    )


async def by_topic(services: "Services", turns: list[TurnRecord]) -> list[Topic]:
    """Largest first. Each topic is the question with the most neighbours, and those neighbours."""
    vectors = await services.embedder.embed([turn.question for turn in turns], background=True)
    near = vectors @ vectors.T >= _SAME_TOPIC
    left = np.ones(len(turns), bool)
    topics = []
    while left.any():
        centre = int(np.argmax((near & left).sum(axis=1) * left))
        members = [centre, *(int(i) for i in np.flatnonzero(near[centre] & left) if i != centre)]
        left[members] = False
        topics.append(Topic([turns[index] for index in members]))
    return topics


async def send_weekly_list(job: Job) -> dict[str, Any]:
    services = job.services
    turns = await services.db.call(unanswered_since, job.created_at - WEEK)
    spaces: dict[str, list[TurnRecord]] = {}
    for turn in turns:
        spaces.setdefault(f"{turn.platform}:{turn.address['place']['space']}", []).append(turn)
    for space, own in spaces.items():
        lines = [_line(topic) for topic in (await by_topic(services, own))[:_MOST_TOPICS]]
        text = "\n".join([f"**Unanswered this week: {len(own)}**", *lines])
        await tell_admins(services, text, f"unanswered:{job.id}:{space}", space)
    return {"questions": len(turns)}


def _line(topic: Topic) -> str:
    first, more = topic.turns[0], len(topic.turns) - 1
    similar = f", and {more} like it" if more else ""
    return f"- {as_literal(clip(first.question, 40))} (`{first.id}`{similar})"
