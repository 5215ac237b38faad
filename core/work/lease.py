"""How processes on several machines know which of them are alive.

Each holds an advisory lock in a database session of its own. PostgreSQL frees it at once when the
process dies, and after a silence when its machine is lost. The holder gives up after a shorter
silence, so it has stopped working by the time that anyone takes over.
"""

import asyncio
from collections.abc import Callable, Collection
from typing import Any, Self

import psycopg
from sqlalchemy import text
from sqlmodel import Session

from core.store.sharing import CHANNEL

_RENEW_SECONDS = 1
_HOLDER_GIVES_UP_SECONDS = 10
_END_WHEN_SILENT = "SET idle_session_timeout = '12s'"

_TAKE = "SELECT pg_advisory_lock(hashtextextended(%s, 0))"
# A shared lock that is granted shows that nobody holds the lease, and bothers no other asker.
_UNHELD = text(
    "SELECT name FROM unnest(CAST(:names AS text[])) AS name "
    "WHERE pg_try_advisory_xact_lock_shared(hashtextextended(name, 0))"
)


class LeaseLost(Exception):
    """The database is away or silent, so others may soon take this process for dead."""


class Lease:
    """Held inside `async with`. Meanwhile `hear` gets what other processes announce."""

    def __init__(self, arguments: dict[str, Any], name: str, hear: Callable[[str], None]) -> None:
        self._arguments = arguments
        self._name = name
        self._hear = hear
        self._renewed = asyncio.Event()

    async def __aenter__(self) -> Self:
        # In a task of its own, because psycopg is slow to cancel a query that gets no answer.
        self._session = asyncio.create_task(self._hold())
        self._session.add_done_callback(lambda _: self._renewed.set())
        try:
            await self._next_renewal()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._session.cancel()
        await asyncio.wait([self._session], timeout=_RENEW_SECONDS)

    async def keep(self) -> None:
        """Ends only with `LeaseLost`."""
        while True:
            await self._next_renewal()

    async def _next_renewal(self) -> None:
        try:
            async with asyncio.timeout(_HOLDER_GIVES_UP_SECONDS):
                await self._renewed.wait()
        except TimeoutError:
            raise LeaseLost from None
        if self._session.done():
            raise LeaseLost from self._session.result()
        self._renewed.clear()

    async def _hold(self) -> psycopg.OperationalError:
        try:
            connecting = psycopg.AsyncConnection.connect(**self._arguments, autocommit=True)
            async with await connecting as connection:
                await connection.execute(_END_WHEN_SILENT)
                await connection.execute(_TAKE, [self._name])
                await connection.execute(f"LISTEN {CHANNEL}")
                while True:
                    self._renewed.set()
                    async for notice in connection.notifies(timeout=_RENEW_SECONDS):
                        self._hear(notice.payload)
                    await connection.execute("SELECT 1")
        except psycopg.OperationalError as error:
            return error


def unheld(session: Session, names: Collection[str]) -> list[str]:
    """Those of these processes that hold no lease."""
    return list(session.connection().scalars(_UNHELD, {"names": list(names)})) if names else []
