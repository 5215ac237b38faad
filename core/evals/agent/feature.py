"""Replays as a kind of work, and the erasing of what was made from a turn."""

from datetime import timedelta

from core.evals.agent.replay import REPLAY_JOB, give_up, run_replay
from core.features import Feature, JobKind
from core.store import evaluations
from core.work.job import Job


async def _expire_replays(job: Job) -> None:
    await job.services.db.call(evaluations.delete_orphaned_replays)


FEATURE = Feature(
    jobs=[
        JobKind(REPLAY_JOB, run_replay, background=False, give_up=give_up),
        JobKind("expire_replays", _expire_replays, every=timedelta(hours=24)),
    ],
    erasers={"case": evaluations.erase_cases, "replay": evaluations.erase_replays},
)
