"""The database. A query is a synchronous function of one short transaction."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import exc
from sqlmodel import Session

from core.base.batched_executor import BatchedExecutor
from core.settings import Settings
from core.store import full_text
from core.store.database_lock import lock_database
from core.store.encryption import key_of
from core.store.engine import open_engine, sqlite_file
from core.store.faults import DatabaseUnavailable as DatabaseUnavailable
from core.store.faults import explained, sqlite_code
from core.store.migrations import upgrade

log = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Query = Callable[Concatenate[Session, Arguments], Result]

# PostgreSQL undoes a transaction that deadlocks, or inserts a row that another just inserted.
_COLLISIONS = ("40P01", "23505")
_COLLISION_RETRIES = 3
_RETRY_SECONDS = 1


class Database:
    def __init__(self, settings: Settings) -> None:
        self.last_fault: DatabaseUnavailable | None = None
        self._locked: DatabaseUnavailable | None = None  # the last wait for a lock that ran out
        file, key = sqlite_file(settings), key_of(settings)
        if key and not file:
            log.warning("CORVID_ENCRYPTION_KEY encrypts backups only, and not PostgreSQL itself.")
        with ExitStack() as opened:
            opened.enter_context(lock_database(settings))
            self.engine = open_engine(settings)
            opened.callback(self.engine.dispose)
            with explained(file, key):
                upgrade(self.engine, settings)
            self._opened = opened.pop_all()
        self.is_sqlite = file is not None
        # SQLite has one writer, and a queue is far quicker than its sleep-and-retry lock.
        # PostgreSQL's calls wait for the network and for each other's locks, so each goes alone.
        threads, seats = (1, 64) if self.is_sqlite else (4, 1)
        self._executor = BatchedExecutor("database", threads, seats)

    def run(
        self, query: Query[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run `query(session, ...)` and commit. Blocks. The rows it returns stay readable."""
        try:
            with explained():
                for _ in range(_COLLISION_RETRIES):
                    try:
                        return self._commit(query, *args, **kwargs)
                    except exc.DBAPIError as error:
                        if getattr(error.orig, "sqlstate", None) not in _COLLISIONS:
                            raise
                return self._commit(query, *args, **kwargs)
        except DatabaseUnavailable as fault:
            self.last_fault = fault
            if sqlite_code(fault.__cause__) == sqlite3.SQLITE_BUSY:
                self._locked = fault
            raise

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
        locked_before = self._locked

        def in_turn() -> Result:
            # All that queued behind a lock fail with it, or each would wait its own full time.
            if self._locked is not locked_before:
                raise DatabaseUnavailable(str(self._locked))
            return self.run(query, *args, **kwargs)

        return await self._executor.call(in_turn)

    async def call_with_retry(self, query: Callable[[Session], Result]) -> Result:
        """`call`, for as long as it takes: for a result that is costly to make again."""
        while True:
            with suppress(DatabaseUnavailable):
                return await self.call(query)
            await asyncio.sleep(_RETRY_SECONDS)

    def scrub(self) -> bool:
        """Clear deleted text from SQLite's index and log. False if a reader was in the way."""
        if not self.is_sqlite:
            return True
        self.run(full_text.purge)
        with explained(), self.engine.connect() as connection:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]

    def close(self) -> None:
        self._executor.close()
        self._opened.close()
