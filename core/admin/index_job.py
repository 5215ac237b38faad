"""The job that keeps the index in line with SQL."""

import asyncio
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from core.admin.deps import AdminDeps
from core.base.errors import CorvidError
from core.plugin.feature import Feature
from core.work.job import JobKind

if TYPE_CHECKING:
    from core.work.job import Job

_ROWS_PER_RUN = 5000


async def _catch_up(deps: AdminDeps, job: "Job") -> dict[str, Any]:
    from core.search.reindex import embed_missing

    # An outage is no failure of this job: the next run tries again. The server goes first, so
    # that erased rows leave it even while the embedding model is away.
    result: dict[str, Any] = {}
    try:
        if server := deps.index.server:
            result["shelves_sent"] = await asyncio.to_thread(server.catch_up_all)
    except CorvidError as error:
        result["waiting"] = str(error)
    try:
        result["embedded"] = await embed_missing(deps, _ROWS_PER_RUN)
    except CorvidError as error:
        result["waiting"] = str(error)
    return result


def feature(deps: AdminDeps) -> Feature:
    return Feature(jobs=[JobKind("index", partial(_catch_up, deps), every=timedelta(minutes=5))])
