"""Bringing a database to this version's format."""

import logging
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Engine, inspect

from core.base.errors import CorvidError
from core.settings import Settings
from core.store import backup_files
from core.store.backup import back_up, new_name
from core.store.encryption import key_of
from core.store.engine import open_sqlite, sqlite_file

log = logging.getLogger(__name__)

_FOLDER = Path(__file__).parent
_POSTGRESQL_LOCK = 0xC0_01

# Read from the file names, since importing Alembic would slow every start.
REVISIONS = sorted(path.name[:4] for path in (_FOLDER / "versions").glob("[0-9]*.py"))


def upgrade(engine: Engine, settings: Settings) -> None:
    _check_without_writing(settings)
    with engine.connect() as connection:
        if revision_of(connection) != REVISIONS[-1]:
            with FileLock(settings.home / "migration.lock"):
                _lock(connection)
                # Read again: another process may have migrated while this one waited.
                if (found := revision_of(connection)) and found != REVISIONS[-1]:
                    _back_up(settings, found)
                migrate(connection)
                connection.commit()
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")


def revision_of(connection: Connection) -> str | None:
    """None for an empty database. Raises for one that this version cannot read."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar()
    if found is not None:
        check_readable(found, "The database")
    return found


def check_readable(revision: str, what: str) -> None:
    if revision not in REVISIONS:
        raise CorvidError(
            f"{what} has format {revision}, from a newer Corvid; this one reads up to "
            f"{REVISIONS[-1]}. It was left untouched. Upgrade Corvid, or restore an older backup."
        )


def migrate(connection: Connection, revision: str = "head") -> None:
    """Run the steps within the caller's transaction, so an interrupted upgrade changes nothing."""
    from alembic import command
    from alembic.config import Config

    if not connection.in_transaction():
        connection.begin()
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, revision)


def _check_without_writing(settings: Settings) -> None:
    """An ordinary connection, as it closes, would fold a newer version's log into the file."""
    file = sqlite_file(settings)
    if file and backup_files.beside(file, "-wal").exists():
        reader = open_sqlite(file, key_of(settings), read_only=True)
        try:
            with reader.connect() as connection:
                revision_of(connection)
        finally:
            reader.dispose()


def _lock(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})")


def _back_up(settings: Settings, revision: str) -> None:
    try:
        kept = back_up(settings, new_name(settings.backups, f"format-{revision}"))
    except CorvidError as error:
        raise CorvidError(
            f"The database needs an upgrade, which starts with a backup, and that failed. {error} "
            "Nothing was changed. CORVID_BACKUP_FOLDER picks another folder."
        ) from error
    log.warning("Upgrading the database from format %s. A backup is at %s.", revision, kept)
