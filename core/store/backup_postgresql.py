"""Backups of PostgreSQL, as the same one file that an SQLite install makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import JSON, Connection, Engine, MetaData, inspect, text

from core.base.errors import CorvidError
from core.settings import Settings
from core.store import full_text, migrations
from core.store.backup import back_up, new_name
from core.store.database_lock import InUse
from core.store.encryption import key_of
from core.store.engine import open_engine, open_sqlite
from core.store.faults import explained
from core.store.moving import copy_tables
from core.store.schema import METADATA

_OTHER_PROCESSES = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND application_name = 'corvid' AND pid <> pg_backend_pid()"
)


def dump(settings: Settings, draft: Path) -> None:
    with (
        _connected(open_engine(settings)) as server,
        _connected(open_sqlite(draft, key_of(settings))) as file,
    ):
        server.execution_options(isolation_level="REPEATABLE READ")
        _be_patient(server)
        if (revision := migrations.revision_of(server)) is None:
            raise CorvidError("There is nothing to back up: Corvid has never used that database.")
        migrations.migrate(file, revision)
        copy_tables(server, file, _schema_of(server, file))
        file.commit()


def load(settings: Settings, draft: Path) -> Path | None:
    """Replace every row in one transaction. Returns the backup of the rows that were there."""
    with (
        _connected(open_engine(settings)) as server,
        _connected(open_sqlite(draft, key_of(settings))) as file,
    ):
        if server.scalar(_OTHER_PROCESSES):
            raise InUse
        _be_patient(server)
        kept = None
        if migrations.revision_of(server):
            kept = back_up(settings, new_name(settings.backups, "before-restore"))
        migrations.migrate(file)
        migrations.migrate(server)
        tables = ", ".join(f'"{name}"' for name in METADATA.tables)
        server.execute(text(f"TRUNCATE {tables} RESTART IDENTITY"))
        copy_tables(file, server)
        server.commit()
    return kept


@contextmanager
def _connected(engine: Engine) -> Iterator[Connection]:
    try:
        with explained(), engine.connect() as connection:
            yield connection
    finally:
        engine.dispose()


def _be_patient(server: Connection) -> None:
    server.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))


def _schema_of(server: Connection, file: Connection) -> MetaData:
    """The tables as the server has them, since a backup is also made before a migration."""
    not_copied = ("alembic_version", full_text.NAME)
    names = [name for name in inspect(file).get_table_names() if not name.startswith(not_copied)]
    (schema := MetaData()).reflect(server, only=names)
    for table in schema.tables.values():
        table.dialect_options["sqlite"]["autoincrement"] = True  # so its counter is copied too
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type = JSON(none_as_null=True)
    return schema
