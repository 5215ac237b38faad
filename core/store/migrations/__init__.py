"""Bringing a database to this version's format."""

from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Engine, inspect

from core.errors import CorvidError
from core.settings import Settings

_FOLDER = Path(__file__).parent
_POSTGRESQL_LOCK = 0xC0_01

# Read from the file names, since importing Alembic would slow every start.
REVISIONS = sorted(path.name[:4] for path in (_FOLDER / "versions").glob("[0-9]*.py"))


def upgrade(engine: Engine, settings: Settings) -> None:
    with engine.connect() as connection:
        if _revision(connection) != REVISIONS[-1]:
            with FileLock(settings.home / "migration.lock"):
                _migrate(connection)
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar()
    if found is not None and found not in REVISIONS:
        raise CorvidError(
            f"The database has format {found}, from a newer Corvid; this one reads up to "
            f"{REVISIONS[-1]}. It was left untouched. Upgrade Corvid, or restore a backup."
        )
    return found


def _migrate(connection: Connection) -> None:
    """All the steps are one transaction, so an interrupted upgrade changes nothing."""
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
    connection.commit()
