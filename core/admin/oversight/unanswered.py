"""The channel questions that went unanswered, grouped by topic."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from sqlmodel import Session, col, literal, or_, select

from core.access.directory import note_place
from core.admin.deps import AdminDeps
from core.admin.oversight.alerts import tell_admins
from core.delivery.sending import KEEP_TRYING_FOR
from core.llm.tokens import clip
from core.search.embeddings import Vectors, from_bytes, to_bytes
from core.store.documents import CORRECTION_OF, Document
from core.store.memories import Memory
from core.store.turns import TurnRecord
from core.text.escaping import as_literal
from core.types.messages import Address
from core.work.job import Job, Later

WEEK = timedelta(days=7)

_BETWEEN_TRIES = timedelta(hours=1)
_MOST_QUESTIONS = 500
_MOST_TOPICS = 15
_SAME_TOPIC = 0.55  # cosine similarity


@dataclass(frozen=True)
class Topic:
    turns: list[TurnRecord]  # the most typical question first


def unanswered_since(session: Session, since: datetime) -> list[TurnRecord]:
    """From open channels only: admins do not read DMs and private channels."""
    correction = select(Document.id).where(
        Document.audience == TurnRecord.audience,
        Document.location == literal(CORRECTION_OF) + col(TurnRecord.id),
    )
    rows = select(TurnRecord).where(
        TurnRecord.created_at > since,
        or_(col(TurnRecord.unanswered), TurnRecord.feedback == -1),
        ~col(TurnRecord.private),
        TurnRecord.question != "",
        ~correction.exists(),
    )
    return list(
        session.exec(rows.order_by(col(TurnRecord.created_at).desc()).limit(_MOST_QUESTIONS))
    )


async def by_topic(deps: AdminDeps, turns: list[TurnRecord]) -> list[Topic]:
    """Largest first. Each topic is the question with the most neighbours, and those neighbours."""
    vectors = await _vectors(deps, turns)
    near = vectors @ vectors.T >= _SAME_TOPIC
    left = np.ones(len(turns), bool)
    topics = []
    while left.any():
        centre = int(np.argmax((near & left).sum(axis=1) * left))
        members = [centre, *(int(i) for i in np.flatnonzero(near[centre] & left) if i != centre)]
        left[members] = False
        topics.append(Topic([turns[index] for index in members]))
    return topics


async def _vectors(deps: AdminDeps, turns: list[TurnRecord]) -> Vectors:
    """Most questions were embedded when they were asked, so the model is seldom needed."""
    stored = await deps.db.call(_stored_embeddings, turns, deps.embedder.name)
    missing = [turn.question for turn in turns if turn.message_ref not in stored]
    fresh = map(to_bytes, await deps.embedder.embed(missing, background=True))
    return from_bytes([stored.get(turn.message_ref) or next(fresh) for turn in turns])


def _stored_embeddings(session: Session, turns: list[TurnRecord], model: str) -> dict[str, bytes]:
    rows = select(Memory.external_id, Memory.embedding).where(
        col(Memory.owner).in_({turn.identity for turn in turns}),
        col(Memory.external_id).in_([turn.message_ref for turn in turns]),
        Memory.embedding_model == model,
    )
    return {str(ref): embedding for ref, embedding in session.exec(rows) if embedding}


async def send_weekly_list(deps: AdminDeps, job: Job) -> dict[str, Any]:
    now = deps.clock.now()
    turns = await deps.db.call(unanswered_since, job.created_at - WEEK)
    spaces: dict[str, list[TurnRecord]] = {}
    is_settled = True
    for turn in turns:
        # The channel may have been made private with no event reaching Corvid.
        place = Address.model_validate(turn.address).place
        channel = place.model_copy(update={"kind": "channel", "thread": ""})
        current = await deps.directory.live.describe(channel)
        if current is None:
            is_settled = False
        elif current.visibility == "open":
            spaces.setdefault(f"{place.platform}:{place.space}", []).append(turn)
        else:
            await deps.db.call(note_place, current)
    for space, own in spaces.items():
        text = _list(await by_topic(deps, own))
        is_settled &= await tell_admins(deps, text, f"unanswered:{job.id}:{space}", space)
    if not is_settled and now - job.created_at < KEEP_TRYING_FOR:
        raise Later(now + _BETWEEN_TRIES)
    return {"questions": len(turns)}


def _list(topics: list[Topic]) -> str:
    count = sum(len(topic.turns) for topic in topics)
    lines = [_line(topic) for topic in topics[:_MOST_TOPICS]]
    if rest := topics[_MOST_TOPICS:]:
        lines.append(f"- {len(rest)} more on the dashboard")
    hint = "To teach me one, use `correct` with its reference and the right answer."
    return "\n".join([f"**Unanswered this week: {count}**", *lines, "", hint])


def _line(topic: Topic) -> str:
    first, more = topic.turns[0], len(topic.turns) - 1
    details = [first.place_name and as_literal(f"#{first.place_name}"), f"`{first.id}`"]
    details.append(f"and {more} like it" if more else "")
    return f"- {as_literal(clip(first.question, 40))} ({', '.join(filter(None, details))})"
