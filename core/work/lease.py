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
_SERVER_GIVES_UP_SECONDS = 12

# A shared lock that is granted shows that nobody holds the lease, and bothers no other asker.
_UNHELD = text(
    "SELECT name FROM unnest(CAST(:names AS text[])) AS name "
    "WHERE pg_try_advisory_xact_lock_shared(hashtextextended(name, 0))"
)


class LeaseLost(Exception):
    """The database is away or silent, so others may soon take this process for dead."""


class Lease:
    def __init__(self, connection: psycopg.AsyncConnection[Any]) -> None:
        self._connection = connection

    @classmethod
    async def take(cls, arguments: dict[str, Any], name: str) -> Self:
        try:
            connection = await psycopg.AsyncConnection.connect(**arguments, autocommit=True)
        except psycopg.OperationalError as error:
            raise LeaseLost from error
        try:
            await connection.execute(f"SET idle_session_timeout = '{_SERVER_GIVES_UP_SECONDS}s'")
            await connection.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [name])
            await connection.execute(f"LISTEN {CHANNEL}")
        except BaseException as error:
            await connection.close()
            if isinstance(error, psycopg.OperationalError):
                raise LeaseLost from error
            raise
        return cls(connection)

    async def keep(self, hear: Callable[[str], None]) -> None:
        """Pass on what other processes announce, until cancelled or `LeaseLost`."""
        renewed = asyncio.Event()
        # In a task of its own, because psycopg is slow to cancel a query that gets no answer.
        renewing = asyncio.create_task(self._renew(hear, renewed))
        renewing.add_done_callback(lambda _: renewed.set())
        try:
            while not renewing.done():
                renewed.clear()
                async with asyncio.timeout(_HOLDER_GIVES_UP_SECONDS):
                    await renewed.wait()
        except TimeoutError:
            raise LeaseLost from None
        finally:
            renewing.cancel()
        raise LeaseLost from renewing.result()

    async def give_up(self) -> None:
        await self._connection.close()

    async def _renew(self, hear: Callable[[str], None], renewed: asyncio.Event) -> psycopg.Error:
        try:
            while True:
                async for notice in self._connection.notifies(timeout=_RENEW_SECONDS):
                    hear(notice.payload)
                await self._connection.execute("SELECT 1")
                renewed.set()
        except psycopg.Error as error:
            return error


def unheld(session: Session, names: Collection[str]) -> list[str]:
    """Those of these processes that hold no lease."""
    return list(session.connection().scalars(_UNHELD, {"names": list(names)})) if names else []
