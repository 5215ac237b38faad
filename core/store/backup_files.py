"""Whole SQLite files: copying one while it is in use, checking one, and putting one in place."""

import glob
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from core.base.errors import CorvidError
from core.store.encryption import connect, driver, why_unreadable
from core.store.faults import sqlite_code

SIDE_FILES = ("-wal", "-shm", "-journal")
# A missing table, and a page that SQLCipher cannot decrypt, give the general error.
_BAD_CONTENT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR)


def beside(file: Path, suffix: str) -> Path:
    return file.with_name(file.name + suffix)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """An empty file that only its owner can read, to be made whole and then `publish`ed."""
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(".partial", f"{target.name}.", target.parent)
        os.close(handle)
        try:
            yield Path(name)
        finally:
            remove_side_files(Path(name))
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise CorvidError(f"Cannot write {target}: {error.strerror}.") from error


def publish(draft: Path, target: Path) -> None:
    """Even after a power cut, the target is the old file or the whole new one."""
    _flush(draft)
    remove_side_files(target)  # SQLite would apply the old file's log to the new one
    draft.replace(target)
    _flush(target.parent)


def remove_drafts(target: Path) -> None:
    """Those that a killed process left."""
    for draft in target.parent.glob(f"{glob.escape(target.name)}.*.partial*"):
        draft.unlink()


def remove_side_files(file: Path) -> None:
    for suffix in SIDE_FILES:
        beside(file, suffix).unlink(missing_ok=True)


def copy(source: Path, key: str, draft: Path, draft_key: str) -> None:
    """Copy one moment of a database, which others may go on writing to."""
    try:
        if key == draft_key:
            _copy_pages(source, draft, key)
        else:
            _copy_rows(source, key, draft, draft_key)
    except driver(key or draft_key).Error as error:
        cause = error if is_sound(source, key) else "it is damaged"
        raise CorvidError(f"Cannot copy {source} to {draft.parent}: {cause}.") from error


def format_of(file: Path, key: str) -> str:
    """Raises unless the file is a Corvid database that this key opens."""
    try:
        with closing(connect(file, key)) as connection:
            if found := connection.execute("SELECT * FROM alembic_version").fetchone():
                return str(found[0])
    except driver(key).Error as error:
        if sqlite_code(error) == sqlite3.SQLITE_NOTADB:
            raise CorvidError(why_unreadable(file, key)) from error
        if sqlite_code(error) not in _BAD_CONTENT:
            raise CorvidError(f"Cannot read {file}: {error}.") from error
    raise CorvidError(f"{file} is not a Corvid database, or it is damaged.")


def is_sound(file: Path, key: str) -> bool:
    """Reads every page, and compares each index with its table."""
    try:
        with closing(connect(file, key)) as connection:
            return connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
    except driver(key).Error:
        return False


def _copy_pages(source: Path, draft: Path, key: str) -> None:
    with closing(connect(source, key)) as old, closing(connect(draft, key)) as new:
        old.backup(new)
        new.execute("PRAGMA journal_mode=DELETE")  # so that reading it makes no further files


def _copy_rows(source: Path, key: str, draft: Path, draft_key: str) -> None:
    with closing(driver(key or draft_key).connect(":memory:", isolation_level=None)) as sqlcipher:
        sqlcipher.execute("PRAGMA cipher_log_level=NONE")
        sqlcipher.execute("ATTACH ? AS old KEY ?", (str(source), key))
        sqlcipher.execute("ATTACH ? AS new KEY ?", (str(draft), draft_key))
        sqlcipher.execute("SELECT sqlcipher_export('new', 'old')")


def _flush(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
