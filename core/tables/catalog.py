"""The tables that an asker may read here, and the names that they have in SQL."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePosixPath
from typing import Literal

from sqlalchemy import Executable, bindparam
from sqlalchemy import select as select_columns
from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from core.store.documents import Document
from core.store.engine import Prepared
from core.store.tables import StoredTable
from core.types.audience import Caller
from core.types.context import AttachedFile
from core.types.tables import sql_name


@dataclass(frozen=True)
class Entry:
    id: int
    name: str  # unique in its catalog
    full_name: str
    terms: str
    kind: Literal["attachment", "document"]
    source: str  # its file's name
    ref: str  # its file's
    is_built: bool = True


def catalog(session: Session, caller: Caller, files: Sequence[AttachedFile]) -> list[Entry]:
    """Of two with one name, the newest attachment keeps it, and the other gets a number."""
    entries = [*_attached(session, files), *_in_library(session, caller)]
    own_names, named = {entry.name for entry in entries}, dict[str, Entry]()
    for entry in entries:
        name, numbered = entry.name, (f"{entry.name}_{number}" for number in count(2))
        if name in named:
            name = next(one for one in numbered if one not in named and one not in own_names)
        named[name] = replace(entry, name=name)
    return list(named.values())


def named_in(sql: str, entries: Sequence[Entry]) -> dict[str, Entry]:
    """Those that a query may mean, by the name that it uses."""
    words = f"_{sql_name(sql)}_"
    names = {one.full_name: one for one in entries[::-1]} | {one.name: one for one in entries}
    return {name: entry for name, entry in names.items() if f"_{name}_" in words}


def stored(session: Session, entries: Sequence[Entry], with_data: bool) -> dict[int, StoredTable]:
    """By id. One that was erased or replaced meanwhile is missing."""
    rows = select(StoredTable).where(col(StoredTable.id).in_([entry.id for entry in entries]))
    if not with_data:
        rows = rows.options(defer(StoredTable.data))  # type: ignore[arg-type]
    return {table.id: table for table in session.exec(rows)}


def _attached(session: Session, files: Sequence[AttachedFile]) -> list[Entry]:
    rows = _of_owners(session, owners=[file.ref for file in files]).all() if files else []
    return [
        Entry(row.id, row.name, row.full_name, row.terms, "attachment", file.name, file.ref)
        for file in files[::-1]
        for row in rows
        if row.owner == file.ref
    ]


def _in_library(session: Session, caller: Caller) -> list[Entry]:
    entries = []
    for row in _of_audiences(session, audiences=list(caller.scope.documents)):
        if not caller.collections or row.collection in caller.collections:
            name = row.name or sql_name(PurePosixPath(row.title).stem) or "sheet"
            about = (row.full_name or name, row.terms or name.replace("_", " "))
            entries.append(
                Entry(row.id, name, *about, "document", row.source, row.owner, bool(row.name))
            )
    return entries


_LISTED = [getattr(StoredTable, name) for name in ("id", "owner", "name", "full_name", "terms")]


@Prepared
def _of_owners(_: Session) -> Executable:
    theirs = col(StoredTable.owner).in_(bindparam("owners"))
    return select_columns(*_LISTED).where(theirs).order_by(col(StoredTable.id))


@Prepared
def _of_audiences(_: Session) -> Executable:
    about = (col(Document.source), col(Document.title), col(Document.collection))
    with_tables = select(StoredTable.document_id)  # so that the few tables drive the join
    return (
        select_columns(*_LISTED, *about)
        .join(Document, col(Document.id) == StoredTable.document_id)
        .where(
            col(Document.id).in_(with_tables), col(Document.audience).in_(bindparam("audiences"))
        )
        .order_by(col(Document.id), col(StoredTable.id))
    )
