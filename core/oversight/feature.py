"""The jobs that keep admins informed."""

from datetime import timedelta

from core.features import Feature, JobKind
from core.oversight.alerts import send_alerts
from core.oversight.unanswered import WEEK, send_weekly_list

FEATURE = Feature(
    jobs=[
        JobKind("alerts", send_alerts, every=timedelta(minutes=5)),
        JobKind("unanswered", send_weekly_list, every=WEEK),
    ]
)
