"""Handing work out through Procrastinate.

A Procrastinate job is only a ticket: it names a row of the work table that is ready to run, and
the worker that draws it claims the row. Order, due times and attempts stay in that table. So a
ticket that is lost is issued again, and one too many does no harm.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import procrastinate
import psycopg
from procrastinate.exceptions import ProcrastinateException
from procrastinate.jobs import Status
from psycopg import sql
from psycopg_pool import AsyncConnectionPool

from core.store.database import DatabaseUnavailable

log = logging.getLogger(__name__)

# Tickets need not outlive an upgrade, so each version gets a new schema and none is migrated.
_SCHEMA = sql.Identifier(f"procrastinate_{version('procrastinate').replace('.', '_')}")
_ONE_AT_A_TIME = "SELECT pg_advisory_xact_lock(hashtextextended('tickets', 0))"
_WAITING = "SELECT queueing_lock FROM procrastinate_jobs WHERE status = 'todo'"
_POLL_SECONDS = 0.5  # Procrastinate can miss a notification that comes during a fetch
_RETRY_SECONDS = 1
_SWEEP_SECONDS = 60
_FAULTS = (ProcrastinateException, psycopg.OperationalError)


class Tickets:
    """`redeem` is given a drawn ticket's work id. The ticket takes up room until it returns."""

    def __init__(self, arguments: dict[str, Any], redeem: Callable[[int], Awaitable[None]]) -> None:
        for library in ("procrastinate", "psycopg.pool"):
            logging.getLogger(library).setLevel(logging.CRITICAL)  # an outage is reported once

        async def run_work(work_id: int) -> None:
            await redeem(work_id)

        self._arguments = arguments
        self._connector = procrastinate.PsycopgConnector()
        self._app = procrastinate.App(connector=self._connector)
        self._task = self._app.task(name="work")(run_work)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        pool = AsyncConnectionPool(
            kwargs=self._arguments,
            min_size=1,
            max_size=4,
            timeout=5,
            configure=_use_own_schema,
            check=AsyncConnectionPool.check_connection,
            open=False,
        )
        async with pool:
            await self._app.open_async(pool)
            async with self._alone() as connection:
                await _create_schema(connection)
            yield

    async def issue(self, lanes: Mapping[int, str]) -> None:
        """See that each of these work ids has a ticket waiting in its lane."""
        async with self._alone() as connection:
            waiting = {int(key) for (key,) in await (await connection.execute(_WAITING)).fetchall()}
            tickets = [
                self._task.configure(queue=lane, queueing_lock=str(work_id)).make_new_job(
                    work_id=work_id
                )
                for work_id, lane in lanes.items()
                if work_id not in waiting
            ]
            if tickets:
                await self._app.job_manager.batch_defer_jobs_async(tickets, connection)

    async def keep_drawing(self, lane: str, room: int) -> None:
        """Procrastinate's worker ends at any fault of the database, so it is started again."""
        while True:
            try:
                await self._app.run_worker_async(
                    queues=[lane],
                    concurrency=room,
                    fetch_job_polling_interval=_POLL_SECONDS,
                    delete_jobs="always",
                    shutdown_graceful_timeout=0,
                    install_signal_handlers=False,
                )
            except _FAULTS as error:
                log.debug("Drawing tickets failed (%s).", type(error).__name__)
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError  # a fault on its way out took this one's place
            await asyncio.sleep(_RETRY_SECONDS)

    async def keep_sweeping(self) -> None:
        """Throw away the tickets that dead workers drew."""
        while True:
            try:
                for ticket in await self._app.job_manager.get_stalled_jobs():
                    await self._app.job_manager.finish_job(ticket, Status.ABORTED, delete_job=True)
            except _FAULTS as error:
                log.debug("Sweeping tickets failed (%s).", type(error).__name__)
            await asyncio.sleep(_SWEEP_SECONDS)

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[psycopg.AsyncConnection[Any]]:
        try:
            async with self._connector.pool.connection() as connection:
                await connection.execute(_ONE_AT_A_TIME)
                yield connection
        except _FAULTS as error:
            raise DatabaseUnavailable("Corvid's database is unavailable.") from error


async def _use_own_schema(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.execute(sql.SQL("SET search_path = {}").format(_SCHEMA))
    await connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    await connection.execute("SET synchronous_commit = off")  # a lost ticket is issued again
    await connection.commit()


async def _create_schema(connection: psycopg.AsyncConnection[Any]) -> None:
    found = await connection.execute("SELECT to_regclass('procrastinate_jobs')")
    if await found.fetchone() == (None,):
        await connection.execute(sql.SQL("CREATE SCHEMA IF NOT EXISTS {}").format(_SCHEMA))
        await connection.execute(procrastinate.schema.SchemaManager.get_schema())
