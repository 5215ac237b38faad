"""Tables for the CSV files that the first release stored, of which only the text is left."""

import asyncio
import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlmodel import Session

from core.files import UnreadableFile, read_file
from core.files.chunking import joined
from core.store import derivations, documents, tables
from core.store.database import Database
from core.store.tables import StoredTable
from core.tables.catalog import Entry
from core.types.tables import Table

_NOTE = "It was rebuilt from the stored text of its file."
_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")
_INSIDE_LONG_ROW = re.compile(r"(?<!\|)\n+|\n\n(?!\|)")


async def rebuild(db: Database, entries: Sequence[Entry]) -> bool:
    """Build those that need it. If any did, the catalog has changed."""
    unbuilt = {entry for entry in entries if not entry.is_built}
    for entry in unbuilt:
        document_id = int(entry.ref.partition(":")[2])
        chunks = await asyncio.to_thread(db.run, documents.chunks_of, document_id)
        built = await asyncio.to_thread(_read, entry.source, [chunk.text for chunk in chunks])
        await db.call(_store, entry, built, document_id)
    return bool(unbuilt)


def _read(name: str, chunks: list[str]) -> list[Table]:
    with suppress(UnreadableFile):
        found = read_file(name, _as_csv(joined(chunks)).encode(), "text/csv", tables=True).tables
        return [replace(table, notes=[*table.notes, _NOTE]) for table in found]
    return []


def _as_csv(text: str) -> str:
    """A file that was not taken for a table, such as one with pipes, was stored as it was typed."""
    if not (top := re.search(r"(?m)^\| ", text)):
        return text
    lines = _INSIDE_LONG_ROW.sub(" ", text[top.start() :]).split("\n")
    rows = [[line] for line in text[: top.start()].splitlines()] + [
        [cell.strip().replace("\\|", "|") for cell in _BETWEEN_CELLS.split(line)[1:-1]]
        for line in lines
    ]
    csv.writer(written := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    return written.getvalue()


def _store(session: Session, entry: Entry, built: list[Table], document_id: int) -> None:
    derivations.lock(session)
    if session.get(StoredTable, entry.id):  # or else its file was erased or read again meanwhile
        tables.replace(session, entry.ref, built, document_id)
