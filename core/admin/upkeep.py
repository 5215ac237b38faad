"""Keeping the store small, and erasing from its own tables."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import String, cast
from sqlmodel import Session, col, delete, func, literal, select

from core.admin.deps import AdminDeps
from core.history import storing
from core.plugin.feature import Feature
from core.store import audit, dashboard, posts, seen_messages, turns, work
from core.store.controls import Control
from core.store.dashboard import ChatTurn, Upload
from core.store.derivations import Derivation
from core.store.returned_files import ReturnedFile
from core.store.turns import TurnRecord
from core.store.work import Work
from core.work.job import Job, JobKind, Later

# Keys must outlive the longest period of a job, or that job would run twice in it.
_KEEP_WORK = timedelta(days=14)
_KEEP_RETURNED_FILES = timedelta(hours=6)
_KEEP_UPLOAD_OUTCOMES = timedelta(days=1)


async def delete_old_traces(deps: AdminDeps, job: Job) -> dict[str, Any]:
    db, now = deps.db, deps.clock.now()
    before = now - timedelta(days=deps.settings.trace_retention_days)
    deleted = 0
    while ids := await db.call(turns.older_than, before, 100):
        await db.call(turns.remove, ids)
        deleted += len(ids)
    await db.call(posts.delete_older, before)
    await db.call(_delete_leftovers)
    await db.call(_delete_returned_files, now - _KEEP_RETURNED_FILES)
    await db.call(_delete_dashboard_leftovers, now - _KEEP_UPLOAD_OUTCOMES)
    await db.call(work.delete_finished, now - _KEEP_WORK)
    await db.call(seen_messages.delete_unused, now - _KEEP_WORK)
    await deps.erasure.scrub()
    return {"turns_deleted": deleted}


def _delete_leftovers(session: Session) -> None:
    """What was kept about threads with no turn left, and about commands that are long done."""
    as_conversation = literal("thread:") + func.replace(Control.subject, "/", ":")
    is_alive = select(TurnRecord.id).where(TurnRecord.conversation == as_conversation).exists()
    session.exec(delete(Control).where(col(Control.name) == "following", ~is_alive))
    known = select(literal("work:") + cast(col(Work.id), String))
    child = col(Derivation.child)
    # With NOT IN, PostgreSQL would compare every pair once the table outgrows its memory.
    orphans = select(child).where(child.startswith("work:")).except_(known)
    session.exec(delete(Derivation).where(child.in_(orphans)))


def _delete_returned_files(session: Session, before: datetime) -> None:
    """A turn that has ended has delivered them."""
    is_needed = select(TurnRecord.id).where(
        TurnRecord.id == ReturnedFile.turn_id,
        (col(TurnRecord.status) == "running") | (col(TurnRecord.created_at) > before),
    )
    session.exec(delete(ReturnedFile).where(~is_needed.exists()))


def _delete_dashboard_leftovers(session: Session, before: datetime) -> None:
    """Files that a crash left without their turn, and the outcomes of uploads."""
    has_turn = select(TurnRecord.id).where(TurnRecord.id == ChatTurn.turn_id).exists()
    orphans = select(ChatTurn.turn_id).where(ChatTurn.created_at < before, ~has_turn)
    dashboard.erase_turns(session, session.exec(orphans).all())
    session.exec(delete(Upload).where(col(Upload.created_at) < before, col(Upload.data).is_(None)))


async def scrub(deps: AdminDeps, job: Job) -> None:
    if not await asyncio.to_thread(deps.db.scrub):
        raise Later(deps.clock.now() + timedelta(seconds=10))


def _erase_messages(session: Session, ids: Sequence[str]) -> None:
    turns.erase_messages(session, ids)
    storing.erase_messages(session, ids)


def feature(deps: AdminDeps) -> Feature:
    return Feature(
        jobs=[
            JobKind("retention", partial(delete_old_traces, deps), every=timedelta(hours=6)),
            JobKind("scrub", partial(scrub, deps)),
        ],
        erasers={
            "message": _erase_messages,
            "turn": turns.erase,
            "work": work.erase,
            "audit": audit.erase,
            "notice": posts.erase_notices,
        },
    )
