"""Warming up a long-running process, and keeping its health known."""

import asyncio
import ctypes
import gc
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from core.base.errors import CorvidError
from core.store.database import DatabaseUnavailable
from core.work.health import HEARTBEAT_SECONDS

if TYPE_CHECKING:
    from core.app.services import Services

log = logging.getLogger(__name__)

_M_ARENA_MAX = -8  # from malloc.h


def prepare(services: "Services") -> None:
    """Open the database and load every feature, so that a fault in either ends the start."""
    _share_one_heap()
    services.health.report("database", bool(services.db and services.tools))
    services.health.report("search", False, "Loading the embedding model.")


async def watch(services: "Services") -> None:
    async with asyncio.TaskGroup() as group:
        group.create_task(_warm_up(services))
        known_fault = None
        while True:
            services.health.report("model", *services.models.health())
            with suppress(DatabaseUnavailable):
                await services.health.publish(services.db)
            # Any fault since the last beat counts: a nearly full disk may still take this write.
            fault = services.db.last_fault
            is_well, known_fault = fault is known_fault, fault
            services.health.report("database", is_well, "" if is_well else str(fault))
            await asyncio.sleep(HEARTBEAT_SECONDS)


def _share_one_heap() -> None:
    """glibc gives each thread a heap, and their free space grows by 1 or 2 MB in 1,000 turns."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


async def _warm_up(services: "Services") -> None:
    while True:
        try:
            await services.embedder.embed(["warm"])
            await services.index.warm()
            await services.router.warm()
            await services.models.warm_up()
        except CorvidError as error:
            log.error("Searching by keywords alone for now. %s", error)
            services.health.report("search", False, str(error))
            await asyncio.sleep(60)
        else:
            gc.freeze()  # what is loaded by now stays, so collections need not walk it
            gc.set_threshold(10_000)  # at the default 700, a crowd's live turns are walked often
            services.health.report("search", True)
            return
