"""The jobs that keep the index in line with SQL."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from core.admin.deps import AdminDeps
from core.base.errors import CorvidError
from core.plugin.feature import Feature
from core.work.job import JobKind, Later

if TYPE_CHECKING:
    from core.work.job import Job

_ROWS_A_STEP, _STEPS_A_RUN = 1000, 5


async def _catch_up(deps: AdminDeps, job: "Job") -> dict[str, Any]:
    from core.search.reindex import embed_missing, embed_soon, is_embedding

    # An outage is no failure of this job: the next run tries again. The server goes first, so
    # that erased rows leave it even while the embedding model is away.
    result: dict[str, Any] = {"embedded": 0}
    try:
        if server := deps.index.server:
            result["partitions_sent"] = await asyncio.to_thread(server.catch_up_all)
    except CorvidError as error:
        result["waiting"] = str(error)
    try:
        for _ in range(_STEPS_A_RUN):
            if await deps.db.call(is_embedding):
                break
            result["embedded"] += (embedded := await embed_missing(deps, _ROWS_A_STEP))
            if embedded < _ROWS_A_STEP:
                break
        else:
            await embed_soon(job.queue)
    except CorvidError as error:
        result["waiting"] = str(error)
    return result


async def _embed(deps: AdminDeps, job: "Job") -> dict[str, Any]:
    from core.search.reindex import embed_missing

    try:
        embedded = await embed_missing(deps, _ROWS_A_STEP)
    except CorvidError as error:
        return {"waiting": str(error)}  # for the next `index` job
    if server := deps.index.server:
        with suppress(CorvidError):  # or the next search would wait while all of it is sent
            await asyncio.to_thread(server.catch_up_all)
    if embedded >= _ROWS_A_STEP:
        raise Later(deps.clock.now())  # other background work gets its turn in between
    return {"embedded": embedded}


def feature(deps: AdminDeps) -> Feature:
    return Feature(
        jobs=[
            JobKind("index", partial(_catch_up, deps), every=timedelta(minutes=5)),
            JobKind("embed", partial(_embed, deps)),
        ]
    )
