"""Handing work out through Procrastinate.

A Procrastinate job is only a ticket: it names a row of the work table that is ready to run, and
the worker that draws it claims the row. Order, due times and attempts stay in that table. So a
ticket that is lost is issued again, and one too many does no harm.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import psycopg
from procrastinate import App, PsycopgConnector, SyncPsycopgConnector
from procrastinate.exceptions import ProcrastinateException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager
from psycopg_pool import AsyncConnectionPool
from sqlalchemy import Connection, exc
from sqlmodel import Session

from core.store.sharing import advisory_lock

log = logging.getLogger(__name__)

# Tickets need not outlive an upgrade, so each version gets a new schema and none is migrated.
_SCHEMA = f"procrastinate_{version('procrastinate').replace('.', '_')}"
_TASK = "work"
_WAITING = "SELECT queueing_lock FROM procrastinate_jobs WHERE status = 'todo'"
_POLL_SECONDS = 0.5  # Procrastinate can miss a notification that comes during a fetch
_RETRY_SECONDS = 1
_SWEEP_SECONDS = 60

for _library in ("procrastinate", "psycopg.pool"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)  # Corvid reports an outage, once


def create_schema(session: Session) -> None:
    connection = _enter_schema(session)
    if connection.exec_driver_sql("SELECT to_regclass('procrastinate_jobs')").scalar() is None:
        connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {_SCHEMA}")
        connection.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))


def issue(session: Session, lanes: Mapping[int, str]) -> None:
    """See that each of these work ids has a ticket waiting in its lane."""
    connection = _enter_schema(session)
    waiting = set(map(int, connection.exec_driver_sql(_WAITING).scalars()))
    ticket = partial(Job, task_name=_TASK, lock=None)
    tickets = [
        ticket(queue=lane, queueing_lock=str(work_id), task_kwargs={"work_id": work_id})
        for work_id, lane in lanes.items()
        if work_id not in waiting
    ]
    if tickets:
        manager = JobManager(SyncPsycopgConnector())
        try:
            manager.batch_defer_jobs(tickets, connection.connection.driver_connection)
        except ProcrastinateException as error:
            raise exc.OperationalError(None, None, error.__cause__ or error) from error


def _enter_schema(session: Session) -> Connection:
    advisory_lock(session, "tickets")
    session.connection().exec_driver_sql(
        f"SET LOCAL search_path = {_SCHEMA};"
        "SET LOCAL synchronous_commit = off;"  # a lost ticket is issued again
        "SET LOCAL idle_in_transaction_session_timeout = '10s'"  # every process waits for this lock
    )
    return session.connection()


class _Manager(JobManager):
    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        # Or an outage logs a traceback for each running turn. The sweep gets what is left.
        with suppress(ProcrastinateException):
            await super().finish_job(job, status, delete_job)


@asynccontextmanager
async def drawing(
    arguments: dict[str, Any], room: Mapping[str, int], redeem: Callable[[int], Awaitable[None]]
) -> AsyncIterator[None]:
    """Draw tickets and pass them to `redeem`. Each takes up room in its lane until that returns."""
    app = App(connector=PsycopgConnector())
    app.job_manager = _Manager(app.connector)
    app.task(name=_TASK)(redeem)
    pool = AsyncConnectionPool(
        kwargs=arguments,
        min_size=1,
        max_size=3,
        timeout=3,
        reconnect_timeout=2,  # or it backs off for minutes, and is slow to see the server return
        configure=_configure,
        open=False,
    )
    async with pool:
        await app.open_async(pool)
        parts = [partial(_draw, app, *lane) for lane in room.items()] + [partial(_sweep, app)]
        tasks = {asyncio.create_task(_keep_going(part)) for part in parts}
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=_RETRY_SECONDS)
            await pool.close()  # fails whatever still waits for a server that is away
            await asyncio.wait(tasks, timeout=_RETRY_SECONDS)


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.set_autocommit(True)
    await connection.execute(f"SET search_path = {_SCHEMA}; SET synchronous_commit = off")


async def _keep_going(part: Callable[[], Awaitable[None]]) -> None:
    """Procrastinate's worker ends at any fault of the database, so it is started again."""
    task = asyncio.current_task()
    # In psycopg, a broken connection's error can take the place of a cancellation.
    while task and not task.cancelling():
        try:
            await part()
        except (ProcrastinateException, psycopg.Error) as error:
            cause = type(error.__cause__ or error).__name__
            log.warning("Procrastinate starts again after %s.", cause)
        await asyncio.sleep(0 if task.cancelling() else _RETRY_SECONDS)


async def _draw(app: App, lane: str, room: int) -> None:
    await app.run_worker_async(
        queues=[lane],
        concurrency=room,
        fetch_job_polling_interval=_POLL_SECONDS,
        delete_jobs="always",
        shutdown_graceful_timeout=0,
        install_signal_handlers=False,
    )
    log.warning("Procrastinate lost its connection, and starts again.")


async def _sweep(app: App) -> None:
    """Throw away the tickets that dead workers drew."""
    for ticket in await app.job_manager.get_stalled_jobs():
        await app.job_manager.finish_job(ticket, Status.ABORTED, delete_job=True)
    await asyncio.sleep(_SWEEP_SECONDS)
