"""A lock that every user of the database shares, so that it is never replaced under one."""

import fcntl
from typing import IO

from core.base.errors import CorvidError
from core.settings import Settings


class InUse(CorvidError):
    def __init__(self) -> None:
        super().__init__(
            "Corvid is running, and nothing was changed. Stop it first, with its workers, its "
            "dashboard and any `corvid chat`."
        )


def lock_database(settings: Settings, alone: bool = False) -> IO[bytes]:
    """Held until the result is closed, or the process dies."""
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (settings.home / "database.lock").open("ab")
    except OSError as error:
        raise CorvidError(f"Cannot use {error.filename}: {error.strerror}.") from error
    try:
        fcntl.flock(lock, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        busy = CorvidError("The database is being restored or encrypted. Try again afterwards.")
        raise (InUse() if alone else busy) from None
    return lock
