"""Replacing the database: with a backup, or with itself under another key."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from core.base.errors import CorvidError
from core.settings import Settings
from core.store import backup_files as files
from core.store.backup import back_up, check_outside, new_name
from core.store.database_lock import lock_database
from core.store.encryption import connect, driver, is_plain, key_of
from core.store.engine import DATABASE_FILE, sqlite_file
from core.store.migrations import check_readable


def restore(settings: Settings, backup: Path) -> Path | None:
    """Put a backup in the database's place. Returns where what it replaced is kept."""
    database, key = sqlite_file(settings), key_of(settings)
    if not backup.is_file():
        raise CorvidError(f"There is no file {backup}. Name one that `corvid backup` wrote.")
    if database and database.exists() and backup.samefile(database):
        raise CorvidError(f"{backup} is the database itself, not a backup of it.")
    with _replacing(settings) as draft:
        _read_checked(backup, "" if _is_plain(backup) else key, draft, key)
        _forget_what_qdrant_holds(draft, key)
        if database is None:
            from core.store.backup_postgresql import load

            return load(settings, draft)
        kept = _keep(settings, database) if database.exists() else None
        files.publish(draft, database)
    return kept


def needs_old_key(settings: Settings) -> bool:
    """Whether the database is encrypted, and not with the key that is set."""
    database = _existing_file(settings)
    return not (_is_plain(database) or _opens(database, key_of(settings)))


def change_key(settings: Settings, old_key: str, new_key: str) -> bool:
    """Rewrite the database under `new_key`; with "", as plain text. False if it is so already."""
    database = _existing_file(settings)
    with _replacing(settings) as draft:
        if _is_plain(database):
            old_key = ""
        elif not _opens(database, old_key):
            raise CorvidError(
                f"The old key does not open {database}: it is wrong, or the file damaged. "
                "Nothing was changed."
            )
        if old_key == new_key:
            files.format_of(database, old_key)
            return False
        _read_checked(database, old_key, draft, new_key)
        files.publish(draft, database)
    return True


@contextmanager
def _replacing(settings: Settings) -> Iterator[Path]:
    """A draft of the new database, while nothing else can open the old one."""
    database = sqlite_file(settings) or settings.home / DATABASE_FILE
    with lock_database(settings, alone=True):
        files.remove_drafts(database)
        with files.staged(database) as draft:
            yield draft


def _existing_file(settings: Settings) -> Path:
    if (database := sqlite_file(settings)) is None:
        raise CorvidError("Corvid cannot encrypt PostgreSQL. Encrypt the server's disk instead.")
    if not database.exists():
        raise CorvidError(f"There is no {database} yet. A new one is encrypted from the start.")
    return database


def _is_plain(file: Path) -> bool:
    try:
        return is_plain(file)
    except OSError as error:
        raise CorvidError(f"Cannot read {file}: {error.strerror}.") from error


def _opens(file: Path, key: str) -> bool:
    driver(key)  # a missing extra is not a wrong key
    try:
        files.format_of(file, key)
    except CorvidError:
        return False
    return True


def _read_checked(source: Path, key: str, draft: Path, draft_key: str) -> None:
    check_readable(files.format_of(source, key), str(source))
    if not files.is_sound(source, key):
        raise CorvidError(f"{source} is damaged. Nothing was changed.")
    files.copy(source, key, draft, draft_key)


def _forget_what_qdrant_holds(draft: Path, key: str) -> None:
    """The server has moved on since the backup, so each partition is compared with it afresh."""
    with closing(connect(draft, key, isolation_level=None)) as connection:
        connection.execute("DELETE FROM indexmark")


def _keep(settings: Settings, database: Path) -> Path:
    target = new_name(settings.backups, "before-restore")
    check_outside(settings, target)
    with suppress(CorvidError):
        return back_up(settings, target)
    # It is damaged or under another key, and its bytes may still be worth something.
    for suffix in ("", "-wal"):
        if (part := files.beside(database, suffix)).exists():
            with files.staged(files.beside(target, suffix)) as draft:
                shutil.copyfile(part, draft)
                files.publish(draft, files.beside(target, suffix))
    return target
