"""Moving an install from SQLite to PostgreSQL."""

from contextlib import closing

from sqlalchemy import Connection, MetaData, Table, func, select, text
from sqlmodel import Session

from core.base.clock import Clock
from core.base.errors import CorvidError
from core.settings import Settings
from core.store import work
from core.store.database import Database
from core.store.database_lock import lock_database
from core.store.engine import sqlite_file
from core.store.schema import METADATA

_BATCH = 1000


def move_to_postgresql(current: Settings, target: Settings) -> dict[str, int]:
    """Copy all or nothing, and return how many rows each table has."""
    if sqlite_file(target):
        raise CorvidError("The target must be a PostgreSQL URL: postgresql://user@host/name.")
    if not sqlite_file(current):
        current = current.model_copy(update={"database_url": None})
    if (file := sqlite_file(current)) and not file.is_file():
        raise CorvidError(f"There is nothing to move: {file} does not exist.")
    lock_database(
        current, alone=True
    ).close()  # what a running Corvid did next would be left behind
    with closing(Database(current)) as old, closing(Database(target)) as new:
        return new.run(_fill, old)


def copy_tables(
    source: Connection, target: Connection, schema: MetaData = METADATA
) -> dict[str, int]:
    """Copy every row into empty tables, and have new ids go on from where the source's were."""
    rows = {}
    for table in schema.sorted_tables:
        rows[table.name] = 0
        reading = source.execute(select(table), execution_options={"yield_per": _BATCH})
        for batch in reading.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in batch])
            rows[table.name] += len(batch)
        if table.autoincrement_column is not None and (last := _last_id(source, table)):
            _set_last_id(target, table, last)
    return rows


def _fill(session: Session, old: Database) -> dict[str, int]:
    target = session.connection()
    target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    _take_empty_tables(target)
    with old.engine.connect() as source:
        source.exec_driver_sql("BEGIN IMMEDIATE")  # nobody writes meanwhile
        rows = copy_tables(source, target)
    for worker in work.workers(session, Clock().now()):
        work.release(session, worker, crashed=False)
    target.exec_driver_sql("ANALYZE")
    return rows


def _take_empty_tables(target: Connection) -> None:
    for table in METADATA.sorted_tables:
        target.exec_driver_sql(f'LOCK TABLE "{table.name}" IN EXCLUSIVE MODE')
        if target.execute(select(table).limit(1)).first():
            raise CorvidError(
                f"That database holds data already (in the table {table.name}), and was left as "
                "it is. Name an empty one."
            )


def _last_id(source: Connection, table: Table) -> int:
    """The highest ever given out. Its row may be gone, and a tombstone would erase its heir."""
    if source.dialect.name == "sqlite":
        counter = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        given = source.scalar(counter, {"name": table.name})
    else:
        given = source.scalar(select(func.pg_sequence_last_value(_sequence_of(table))))
    return max(int(given or 0), int(source.scalar(select(func.max(table.c.id))) or 0))


def _set_last_id(target: Connection, table: Table, last: int) -> None:
    if target.dialect.name == "postgresql":
        target.execute(select(func.setval(_sequence_of(table), last)))
    elif table.dialect_options["sqlite"]["autoincrement"]:
        values = {"name": table.name, "last": last}
        target.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        target.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)


def _sequence_of(table: Table) -> object:
    return func.pg_get_serial_sequence(f'"{table.name}"', "id")
