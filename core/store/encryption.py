"""Opening an SQLite file, through SQLCipher when there is a key."""

import sqlite3
from pathlib import Path
from types import ModuleType
from typing import Any

from core.base.errors import CorvidError
from core.settings import Settings

_PLAIN_HEADER = b"SQLite format 3\0"
_CIPHER_PAGE_BYTES = 4096


def key_of(settings: Settings) -> str:
    """Empty when nothing is to be encrypted."""
    return settings.encryption_key.get_secret_value() if settings.encryption_key else ""


def driver(key: str) -> ModuleType:
    """The two have the same interface, but share no exception class."""
    if not key:
        return sqlite3
    try:
        from sqlcipher3 import dbapi2
    except ImportError:
        raise CorvidError("Encryption needs the extra `corvid-bot[encryption]`.") from None
    return dbapi2  # type: ignore[no-any-return]


def connect(file: Path, key: str, read_only: bool = False, **options: Any) -> sqlite3.Connection:
    """The file must exist. A wrong key shows at the first query."""
    address = f"{file.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"
    connection: sqlite3.Connection = driver(key).connect(address, uri=True, **options)
    if key:
        connection.execute("PRAGMA cipher_log_level=NONE")
        quoted = key.replace("'", "''")  # a PRAGMA takes no parameters
        connection.execute(f"PRAGMA key='{quoted}'")
    return connection


def is_plain(file: Path) -> bool:
    """Not for a database that this process is using: closing any handle drops SQLite's locks."""
    with file.open("rb") as opened:
        return opened.read(len(_PLAIN_HEADER)) == _PLAIN_HEADER


def why_unreadable(file: Path, key: str) -> str:
    """What to tell the operator when SQLite says "file is not a database"."""
    if key and is_plain(file):
        return (
            f"{file} is not encrypted, but CORVID_ENCRYPTION_KEY is set. "
            "Stop Corvid and run `corvid encrypt`, or unset the key."
        )
    # An encrypted file looks like noise, so its size is the only sign that it may be one.
    if is_plain(file) or file.stat().st_size % _CIPHER_PAGE_BYTES:
        return f"{file} is not a Corvid database, or it is damaged."
    if key:
        return f"CORVID_ENCRYPTION_KEY does not open {file}: the key is wrong, or the file damaged."
    return f"{file} is encrypted or damaged. If it is encrypted, set CORVID_ENCRYPTION_KEY."
