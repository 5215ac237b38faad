"""What a running Corvid does for the dashboard."""

from datetime import timedelta
from functools import partial
from typing import Any

from core.admin.deps import AdminDeps
from core.admin.insight import uploads
from core.admin.insight.status import QUOTA_JOB
from core.plugin.feature import Feature
from core.work.job import Job, JobKind


async def note_quota(deps: AdminDeps, job: Job) -> dict[str, Any]:
    """A provider's allowance is known only to the process that reads its headers."""
    models = deps.models
    model = models.profile("action")
    return {"model": model.name, "daily_tokens": model.daily_tokens, "left": models.quota_left()}


def feature(deps: AdminDeps) -> Feature:
    return Feature(
        jobs=[
            JobKind(QUOTA_JOB, partial(note_quota, deps), every=timedelta(minutes=5)),
            JobKind(
                uploads.UPLOAD_JOB,
                partial(uploads.read_upload, deps),
                background=False,
                give_up=partial(uploads.give_up, deps),
            ),
        ]
    )
