"""What a running Corvid notes down for the dashboard."""

from datetime import timedelta
from typing import Any

from core.features import Feature, JobKind
from core.insight.status import QUOTA_JOB
from core.work.job import Job


async def note_quota(job: Job) -> dict[str, Any]:
    """A provider's allowance is known only to the process that reads its headers."""
    models = job.services.models
    model = models.profile("action")
    return {"model": model.name, "daily_tokens": model.daily_tokens, "left": models.quota_left()}


FEATURE = Feature(jobs=[JobKind(QUOTA_JOB, note_quota, every=timedelta(minutes=5))])
