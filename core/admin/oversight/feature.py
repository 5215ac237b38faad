"""The jobs that keep admins informed."""

from datetime import timedelta
from functools import partial

from core.access.servers import NEW_SERVER_JOB
from core.admin.deps import AdminDeps
from core.admin.oversight.alerts import send_alerts
from core.admin.oversight.new_servers import announce_server
from core.admin.oversight.unanswered import WEEK, send_weekly_list
from core.plugin.feature import Feature
from core.work.job import JobKind


def feature(deps: AdminDeps) -> Feature:
    return Feature(
        jobs=[
            JobKind("alerts", partial(send_alerts, deps), every=timedelta(minutes=5)),
            JobKind(NEW_SERVER_JOB, partial(announce_server, deps), background=False),
            JobKind("unanswered", partial(send_weekly_list, deps), every=WEEK),
        ]
    )
