"""Telling a database that cannot be used from a query that is wrong, and naming the cause."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import exc

from core.base.errors import CorvidError
from core.store.encryption import why_unreadable

_DAMAGED = "Corvid's database is damaged. Put a backup in its place with `corvid restore`."
_SQLITE_CAUSES = {
    sqlite3.SQLITE_FULL: "The disk that holds Corvid's database is full.",
    sqlite3.SQLITE_IOERR: "Corvid's database is unavailable: its disk is full or failing.",
    sqlite3.SQLITE_BUSY: "Corvid's database is unavailable: another program keeps it locked.",
    sqlite3.SQLITE_READONLY: "Corvid's database is unavailable: it is read-only.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}
_POSTGRESQL_CAUSES = {
    "53100": _SQLITE_CAUSES[sqlite3.SQLITE_FULL],
    "25006": _SQLITE_CAUSES[sqlite3.SQLITE_READONLY],  # a standby, after a failover
    "25P03": "Corvid's database is unavailable: it ended a transaction that had stalled.",
}


class DatabaseUnavailable(CorvidError):
    """The disk is full, the file is damaged or the server is away. Nothing was written."""


def sqlite_code(error: BaseException | None) -> int:
    """The primary result code, from sqlite3 or SQLCipher, bare or wrapped; 0 for other errors."""
    return int(getattr(getattr(error, "orig", error), "sqlite_errorcode", 0)) & 0xFF


def _unavailable(error: Exception) -> DatabaseUnavailable | None:
    """None if the error is the query's own, such as a broken constraint."""
    original = getattr(error, "orig", error)
    state = getattr(original, "sqlstate", "")
    if known := _SQLITE_CAUSES.get(sqlite_code(error)) or _POSTGRESQL_CAUSES.get(state):
        return DatabaseUnavailable(known)
    if isinstance(error, exc.TimeoutError):
        return DatabaseUnavailable("Corvid's database is unavailable: every connection is busy.")
    if isinstance(error, exc.OperationalError | exc.InterfaceError):
        cause = str(original).partition("\n")[0].rstrip(".")
        if cause == "SQL logic error":  # all that SQLCipher says of a page that it cannot decrypt
            return DatabaseUnavailable(_DAMAGED)
        return DatabaseUnavailable(f"Corvid's database is unavailable: {cause}.")
    return None


@contextmanager
def explained(opening: Path | None = None, key: str = "") -> Iterator[None]:
    """Raise `DatabaseUnavailable` in place of a driver's error.

    While a file is first opened, "not a database" may also mean a wrong or missing key.
    """
    try:
        yield
    except Exception as error:
        if opening and sqlite_code(error) == sqlite3.SQLITE_NOTADB:
            raise DatabaseUnavailable(why_unreadable(opening, key)) from error
        if fault := _unavailable(error):
            raise fault from error
        raise
