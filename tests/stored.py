"""Looking at the database from outside, and harming it."""

import sqlite3
from contextlib import closing

from sqlmodel import select

from core.store import memories
from core.store.memories import Memory


def sql(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def rows(services, table, *where):
    return services.db.run(lambda session: list(session.exec(select(table).where(*where))))


def note(services, *texts):
    """Store memories with no embedding, and return the last."""
    common = {"owner": "cli:ana", "audience": "dm", "kind": "fact", "at": services.clock.now()}
    return services.db.run(memories.save, [Memory(text=text, **common) for text in texts])[-1]


def notes(services):
    return sorted(memory.text for memory in rows(services, Memory))


def all_bytes(folder):
    return b"".join(file.read_bytes() for file in sorted(folder.rglob("*")) if file.is_file())


def damage(file, start=8192):
    """Overwrite the second half of the pages, and leave the header and the size alone."""
    data = file.read_bytes()
    kept = max(start, len(data) // 8192 * 4096)
    file.write_bytes(data[:kept] + b"\xa5" * (len(data) - kept))
