"""Backups. Whatever the database, a backup is one SQLite file."""

from datetime import UTC, datetime
from pathlib import Path

from core.base.errors import CorvidError
from core.settings import Settings
from core.store import backup_files as files
from core.store.encryption import key_of
from core.store.engine import sqlite_file


def back_up(settings: Settings, target: Path, overwrite: bool = False) -> Path:
    """Write a checked copy, under the same key. `target` is a file, or a folder to put one in."""
    target = new_name(target) if target.is_dir() else target
    check_outside(settings, target)
    if target.exists() and not (overwrite and target.is_file()):
        raise CorvidError(f"{target} exists. Choose another name, or add --force to replace it.")
    source, key = sqlite_file(settings), key_of(settings)
    if source and not source.exists():
        raise CorvidError(f"There is nothing to back up: {source} does not exist.")
    with files.staged(target) as draft:
        if source:
            files.format_of(source, key)
            files.copy(source, key, draft, key)
        else:
            from core.store.backup_postgresql import dump

            dump(settings, draft)
        if not files.is_sound(draft, key):
            raise CorvidError("The database is damaged, so no backup was made of it.")
        files.publish(draft, target)
    return target


def new_name(folder: Path, occasion: str = "") -> Path:
    stem = f"corvid-{datetime.now(UTC):%Y%m%d-%H%M%S}-{occasion}".removesuffix("-")
    name, number = folder / f"{stem}.db", 1
    while name.exists():
        number += 1
        name = folder / f"{stem}-{number}.db"
    return name


def check_outside(settings: Settings, target: Path) -> None:
    """A copy in the data folder would be lost with it, and would keep what people had forgotten."""
    real, source = target.resolve(), sqlite_file(settings)
    if real.is_relative_to(settings.home.resolve()):
        raise CorvidError(f"A backup must be outside the data folder, {settings.home}.")
    if source and real in (files.beside(source.resolve(), end) for end in ("", *files.SIDE_FILES)):
        raise CorvidError(f"{target} is the database itself. Choose another name.")
