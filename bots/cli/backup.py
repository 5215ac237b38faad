"""`corvid backup`, `corvid restore` and `corvid encrypt`."""

import getpass
import sys
from pathlib import Path
from typing import Annotated

import typer

from bots.cli.common import Json, emit, say
from core.base.errors import CorvidError
from core.settings import load_settings
from core.store import restore as replacing
from core.store.backup import back_up, new_name
from core.store.database_lock import lock_database
from core.store.encryption import key_of


def backup(
    file: Annotated[
        str | None, typer.Argument(help="A file or a folder. By default, the backup folder.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Copy everything that Corvid knows to one file. Corvid may keep running."""
    settings = load_settings()
    target = Path(file).expanduser().absolute() if file else settings.backups
    if not file or file.endswith("/"):  # a folder, though it may not exist yet
        target = new_name(target)
    with lock_database(settings):
        written = back_up(settings, target, force)
    size, encrypted = written.stat().st_size, bool(key_of(settings))
    if as_json:
        emit({"path": written, "bytes": size, "encrypted": encrypted})
    else:
        say(f"Backed up to {written} ({size / 1e6:.1f} MB{', encrypted' if encrypted else ''}).")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `corvid backup` wrote.")],
    as_json: Json = False,
) -> None:
    """Put a backup in the database's place, and keep what it replaces. Stop Corvid first."""
    kept = replacing.restore(load_settings(), file.expanduser())
    if as_json:
        emit({"restored": file, "kept": kept})
    else:
        say(f"Restored {file}." + (f" What it replaced is kept as {kept}." if kept else ""))


def encrypt(
    undo: Annotated[bool, typer.Option("--undo", help="Go back to a plain database.")] = False,
    as_json: Json = False,
) -> None:
    """Encrypt the database with CORVID_ENCRYPTION_KEY. Stop Corvid first.

    To change the key, set the new one. The old one is asked for, or read from standard input.
    """
    settings = load_settings()
    key = key_of(settings)
    if not (key or undo):
        raise CorvidError("Set CORVID_ENCRYPTION_KEY first, say to `openssl rand -base64 32`.")
    old_key = _ask_for_old_key() if replacing.needs_old_key(settings) else key
    changed = replacing.change_key(settings, old_key, "" if undo else key)
    if as_json:
        emit({"encrypted": not undo, "changed": changed})
    elif not changed:
        say(f"The database is {'plain' if undo else 'encrypted with this key'} already.")
    elif undo:
        say("The database is plain now. Unset CORVID_ENCRYPTION_KEY.")
    else:
        say("The database is encrypted with this key now. Earlier backups stay as they were.")


def _ask_for_old_key() -> str:
    if sys.stdin.isatty():
        return getpass.getpass("The key that the database has now: ")
    if key := sys.stdin.readline().rstrip("\r\n"):
        return key
    raise CorvidError("The database has another key. Give that one on standard input.")
