"""The job that keeps the index in line with SQL."""

import asyncio
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from core.errors import CorvidError
from core.features import Feature, JobKind

if TYPE_CHECKING:
    from core.work.job import Job

_ROWS_PER_RUN = 5000


async def _catch_up(job: "Job") -> dict[str, Any]:
    from core.search.reindex import embed_missing

    # An outage is no failure of this job: the next run tries again. The server goes first, so
    # that erased rows leave it even while the embedding model is away.
    result: dict[str, Any] = {}
    try:
        if server := job.services.index.server:
            result["shelves_sent"] = await asyncio.to_thread(server.catch_up_all)
    except CorvidError as error:
        result["waiting"] = str(error)
    try:
        result["embedded"] = await embed_missing(job.services, _ROWS_PER_RUN)
    except CorvidError as error:
        result["waiting"] = str(error)
    return result


FEATURE = Feature(jobs=[JobKind("index", _catch_up, every=timedelta(minutes=5))])
