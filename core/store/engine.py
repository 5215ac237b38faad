"""Connecting to SQLite or PostgreSQL, and the little SQL in which they differ."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import (
    URL,
    BigInteger,
    CursorResult,
    Engine,
    Executable,
    Integer,
    Select,
    create_engine,
    event,
    exc,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.pool import ConnectionPoolEntry
from sqlmodel import Session, SQLModel

from core.base.errors import CorvidError
from core.settings import Settings
from core.store import encryption

Rows = CursorResult[*tuple[Any, ...]]

DATABASE_FILE = "corvid.db"
LOCK_SECONDS = 10  # how long a write waits for another process's
_UNSYNCED = "unsynced"

# For ids that grow with every turn: PostgreSQL's INTEGER ends at two billion.
BIG_ID: Any = BigInteger().with_variant(Integer, "sqlite")


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / DATABASE_FILE))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        raise CorvidError("CORVID_DATABASE_URL is not a URL: use postgresql://host/name.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise CorvidError("CORVID_DATABASE_URL must name a PostgreSQL database or an SQLite file.")


def sqlite_file(settings: Settings) -> Path | None:
    """None on PostgreSQL."""
    url = database_url(settings)
    return Path(str(url.database)) if url.drivername == "sqlite" else None


def open_engine(settings: Settings) -> Engine:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (file := sqlite_file(settings)) is None:
            return _open_postgresql(database_url(settings))
        if not file.exists():
            file.touch(mode=0o600)
    except OSError as error:
        raise CorvidError(f"Cannot use {error.filename}: {error.strerror}.") from error
    return open_sqlite(file, encryption.key_of(settings))


def open_sqlite(file: Path, key: str, read_only: bool = False) -> Engine:
    # A transaction begins at its first write and takes the lock there, so it waits its turn
    # where one that began as a reader would fail.
    options = {"isolation_level": "IMMEDIATE", "timeout": LOCK_SECONDS, "check_same_thread": False}
    engine = create_engine(
        URL.create("sqlite", database=str(file)),
        module=encryption.driver(key),
        creator=lambda: encryption.connect(file, key, read_only, **options),
        hide_parameters=True,
        # Each new connection derives the key afresh, which is slow on purpose.
        pool_size=20 if key else 5,
        pool_use_lifo=bool(key),
        max_overflow=50,
    )
    event.listen(engine, "connect", _tune_sqlite)
    event.listen(engine, "checkin", _sync_again)
    return engine


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous=FULL")  # a commit survives a power cut
    connection.execute("PRAGMA fullfsync=ON")  # which on macOS takes more than fsync
    connection.execute("PRAGMA secure_delete=ON")  # forgotten text must not linger in free pages
    connection.execute("PRAGMA temp_store=MEMORY")


def skip_sync(session: Session) -> None:
    """Let this transaction commit without waiting for the disk. Call it before the first write.

    It is for bookkeeping that every turn does, and that recovery would do again. A power cut may
    undo it, until the next ordinary commit syncs the log that both are in.
    """
    if not is_postgresql(session):
        connection = session.connection().connection
        connection.cursor().execute("PRAGMA synchronous=NORMAL")
        connection.info[_UNSYNCED] = True


def _sync_again(connection: sqlite3.Connection | None, entry: ConnectionPoolEntry) -> None:
    if connection and entry.info.pop(_UNSYNCED, False):
        connection.execute("PRAGMA synchronous=FULL")


def _open_postgresql(url: URL) -> Engine:
    try:
        from core.store.postgresql import open_engine as connect
    except ImportError:
        raise CorvidError("PostgreSQL needs the extra `corvid-bot[postgres]`.") from None
    return connect(url)


def is_postgresql(session: Session) -> bool:
    return session.get_bind().dialect.name == "postgresql"


def insert(session: Session, table: type[SQLModel]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return (postgresql if is_postgresql(session) else sqlite).insert(table)  # type: ignore[no-any-return]


def select_as(shape: type[NamedTuple], table: type[SQLModel]) -> Select[*tuple[Any, ...]]:
    """The columns that `shape` names. A tuple is cheaper to build than a mapped row."""
    return select(*(getattr(table, name) for name in shape._fields))


class Prepared:
    """A statement that every turn runs. Building one costs more than running it, so it is kept."""

    def __init__(self, build: Callable[[Session], Executable]) -> None:
        self._build = build
        self._by_dialect: dict[str, Executable] = {}

    def __call__(self, session: Session, *rows: dict[str, Any], **values: Any) -> Rows:
        """Run it once with `values`, or for each of `rows`. It sees only what has been flushed."""
        connection = session.connection()
        if (dialect := connection.dialect.name) not in self._by_dialect:
            self._by_dialect[dialect] = self._build(session)
        return connection.execute(self._by_dialect[dialect], list(rows) or values)
