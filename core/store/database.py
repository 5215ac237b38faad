"""The database. A query is a synchronous function of one short transaction."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import exc
from sqlmodel import Session

from core.errors import CorvidError
from core.settings import Settings
from core.store.engine import open_engine
from core.store.migrations import upgrade

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Query = Callable[Concatenate[Session, Arguments], Result]

# PostgreSQL undoes a transaction that deadlocks, or inserts a row that another just inserted.
_COLLISIONS = ("40P01", "23505")
_COLLISION_RETRIES = 3


class DatabaseUnavailable(CorvidError):
    """The disk is full, the file is damaged or the server is away. Nothing was written."""


class Database:
    def __init__(self, settings: Settings) -> None:
        self.engine = open_engine(settings)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        try:
            upgrade(self.engine, settings)
        except exc.DatabaseError as error:
            raise _unavailable(error) from error
        # SQLite has one writer, and a queue is far quicker than its sleep-and-retry lock.
        self._threads = ThreadPoolExecutor(1 if self.is_sqlite else 4, "database")

    def run(
        self, query: Query[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run `query(session, ...)` and commit. Blocks. The rows it returns stay readable."""
        try:
            for _ in range(_COLLISION_RETRIES):
                try:
                    return self._commit(query, *args, **kwargs)
                except exc.DBAPIError as error:
                    if getattr(error.orig, "sqlstate", None) not in _COLLISIONS:
                        raise
            return self._commit(query, *args, **kwargs)
        except (exc.OperationalError, exc.InterfaceError) as error:
            raise _unavailable(error) from error

    def _commit(
        self, query: Query[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        with Session(self.engine, expire_on_commit=False) as session:
            result = query(session, *args, **kwargs)
            session.commit()
            return result

    async def call(
        self, query: Query[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """`run`, off the event loop. Every turn queues here: give a long read its own thread."""
        running = partial(self.run, query, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._threads, running)

    def scrub(self) -> bool:
        """Empty SQLite's log, which keeps deleted text. False if a reader was in the way."""
        if not self.is_sqlite:
            return True
        with self.engine.connect() as connection:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]

    def close(self) -> None:
        self._threads.shutdown()
        self.engine.dispose()


def _unavailable(error: exc.DBAPIError) -> DatabaseUnavailable:
    if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return DatabaseUnavailable("The disk that holds Corvid's database is full.")
    cause = str(error.orig).partition("\n")[0].rstrip(".")
    return DatabaseUnavailable(f"Corvid's database is unavailable: {cause}.")
