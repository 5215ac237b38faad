"""All that Corvid holds about a person: handing it over, and erasing it."""

import asyncio
import json
import shutil
from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Any

from sqlmodel import Session, col, delete, select

from core.base.errors import CorvidError
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.memory.managing import known_identities, where_learned
from core.store import (
    chat_index,
    derivations,
    documents,
    links,
    memories,
    people,
    reminders,
    turns,
    work,
)
from core.store.audit import AuditEvent
from core.store.memories import Beacon, Memory
from core.store.posts import Notice
from core.store.turns import TurnRecord
from core.store.usage import Usage
from core.store.work import Work
from core.store.workspaces import person_folder
from core.types.audience import dm_audience

_MEMORY_FIELDS = """
    id kind text at speaker category key value pinned shared superseded_at pruned_at
"""
_TURN_FIELDS = {"id", "created_at", "platform", "place_name", "question", "answer"}


async def export(deps: MemoryDeps, identity: str, actor: str = "") -> dict[str, Any]:
    """Of the identity and those linked to it."""
    data = await asyncio.to_thread(deps.db.run, _read, identity)
    folders = [person_folder(deps.settings.home, one["id"]) for one in data["identities"]]
    data["workspace_files"] = await asyncio.to_thread(_files_in, folders)
    trail = Trail(actor or identity, deps.clock.now())
    await deps.db.call(trail.note_about, "exported", identity)
    return data


def as_json(data: dict[str, Any]) -> bytes:
    return json.dumps(data, indent=1, ensure_ascii=False).encode()


async def erase_everything(
    deps: MemoryDeps, identity: str, actor: str = "", sparing: str = ""
) -> dict[str, int]:
    """Erase it down to the bytes, and count what went. `sparing` is the key of the asking work."""
    owners = [one.id for one in await deps.db.call(known_identities, identity)]
    trail = Trail(actor or identity, deps.clock.now())

    def write(session: Session) -> dict[str, int]:
        counts = _erase_rows(session, deps, owners, sparing)
        _erase_ledgers(session, owners, trail.now.date())
        trail.note_about(session, "erased", identity)
        return counts

    counts = await deps.db.call(write)
    await deps.erasure.scrub()
    for owner in owners:
        await asyncio.to_thread(_remove_folder, person_folder(deps.settings.home, owner))
    return counts


def _read(session: Session, identity: str) -> dict[str, Any]:
    linked = known_identities(session, identity)
    owners = [one.id for one in linked]
    private = documents.listing(session, [dm_audience(owner) for owner in owners])

    def dumped(rows: Any, fields: set[str] | None = None) -> list[dict[str, Any]]:
        return [row.model_dump(mode="json", include=fields) for row in rows]

    return {
        "identities": dumped(linked, {"id", "name", "timezone", "memory_paused", "left_at"}),
        "memories": [_exported(memory) for memory in memories.of_owners(session, owners)],
        "turns": dumped((t for t in _turns_of(session, owners) if not t.erased), _TURN_FIELDS),
        "reminders": dumped(
            reminders.of_owners(session, owners), {"id", "text", "due_at", "schedule", "timezone"}
        ),
        "documents": [
            {"name": one.source, "passages": [c.text for c in documents.chunks_of(session, one.id)]}
            for one in private
        ],
        "indexed_messages": dumped(
            chat_index.written_by(session, owners), {"sent_at", "text", "link"}
        ),
        "team_notes": [
            {"number": note.id, "text": chunk.text}
            for note in chat_index.notes_by(session, owners)
            for chunk in documents.chunks_of(session, note.id)
        ],
        "usage": dumped(session.exec(select(Usage).where(col(Usage.identity).in_(owners)))),
        "audit": dumped(
            session.exec(select(AuditEvent).where(col(AuditEvent.owner).in_(owners))),
            {"at", "action", "actor", "subject", "detail"},
        ),
    }


def _exported(memory: Memory) -> dict[str, Any]:
    fields = memory.model_dump(mode="json", include=set(_MEMORY_FIELDS.split()))
    return fields | {"learned": where_learned(memory)}


def _turns_of(session: Session, owners: Collection[str]) -> list[TurnRecord]:
    rows = select(TurnRecord).where(col(TurnRecord.identity).in_(owners))
    return list(session.exec(rows.order_by(col(TurnRecord.created_at))))


def _erase_rows(
    session: Session, deps: MemoryDeps, owners: list[str], sparing: str
) -> dict[str, int]:
    # This first write takes the lock, so nothing is learned between reading and erasing.
    work.cancel(
        session,
        col(Work.owner).in_(owners) & col(Work.key).is_distinct_from(sparing),
    )
    records = _turns_of(session, owners)
    stored = memories.of_owners(session, owners)
    found: dict[str, list[Any]] = {
        "memories": stored,
        "turns": records,
        "reminders": reminders.of_owners(session, owners),
        "documents": documents.listing(session, [dm_audience(owner) for owner in owners]),
    }
    # Counted only where there are some, since most installs index nothing.
    said: dict[str, list[Any]] = {
        "indexed messages": chat_index.written_by(session, owners),
        "team notes": chat_index.notes_by(session, owners),
    }
    found |= {name: rows for name, rows in said.items() if rows}
    chat_index.leave_out(session, owners, deps.clock.now().isoformat())
    beacons = list(session.exec(select(Beacon).where(col(Beacon.owner).in_(owners))))
    refs = {row.ref for rows in (*found.values(), beacons) for row in rows}
    refs |= {turn.message_ref for turn in records}
    refs |= derivations.sources_of(session, [m.ref for m in stored if m.kind == "message"])
    deps.erasure.apply(session, refs)
    turns.remove(session, [turn.id for turn in records])
    return {name: len(rows) for name, rows in found.items()}


def _erase_ledgers(session: Session, owners: list[str], today: date) -> None:
    session.exec(delete(Notice).where(col(Notice.identity).in_(owners)))
    session.exec(delete(AuditEvent).where(col(AuditEvent.owner).in_(owners)))
    # Today's count stays, or erasing would renew the day's allowance.
    session.exec(delete(Usage).where(col(Usage.identity).in_(owners), col(Usage.day) < today))
    links.cancel(session, owners)
    people.change(session, owners, {"name": "", "timezone": None})


def _files_in(folders: Collection[Path]) -> list[str]:
    files = (path.relative_to(top) for top in folders for path in top.rglob("*") if path.is_file())
    return sorted(map(str, files))


def _remove_folder(folder: Path) -> None:
    try:
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise CorvidError(
            f"All is erased but the workspace files ({error.strerror}). An admin must delete those."
        ) from error
