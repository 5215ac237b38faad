"""The Prometheus series. They are read from the database, so they cover every process."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from sqlmodel import Session, col, func, select

from core.store import counters, health
from core.store.counters import Count
from core.store.usage import EVERYONE, Usage
from core.store.work import UNFINISHED, Work
from core.telemetry.counts import LATENCY_BOUNDS
from core.work.health import is_fresh

MEDIA_TYPE = CONTENT_TYPE_PLAIN_0_0_4

_COUNTERS = {
    "turns": ("Turns that ended.", ("platform", "route", "status")),
    "model_failures": ("Model calls of turns that failed after their retries.", ("model",)),
    "tool_calls": ("Tool calls.", ("tool", "outcome")),
    "job_failures": ("Attempts at a job that failed.", ("kind",)),
    "feedback": ("Ratings that askers gave.", ("rating",)),
}


@dataclass(frozen=True)
class _Snapshot(Collector):
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def exposition(session: Session, now: datetime) -> bytes:
    totals = counters.totals(session)
    metrics = [*_counted(totals), _latency(totals), *_spending(session), *_state(session, now)]
    return generate_latest(_Snapshot(metrics))


def _counted(totals: list[Count]) -> Iterator[Metric]:
    for name, (description, labels) in _COUNTERS.items():
        family = CounterMetricFamily(f"corvid_{name}", description, labels=labels)
        for total in totals:
            if total.name == name:
                family.add_metric(total.labels, total.amount)
        yield family


def _latency(totals: list[Count]) -> Metric:
    family = HistogramMetricFamily(
        "corvid_turn_duration_seconds",
        "From a message's arrival to its answer.",
        labels=["platform"],
    )
    within = {total.labels: total.amount for total in totals if total.name == "turns_within"}
    for total in totals:
        if total.name == "turn_seconds":
            each = (within.get((*total.labels, str(bound)), 0) for bound in LATENCY_BOUNDS)
            buckets = zip(map(floatToGoString, LATENCY_BOUNDS), accumulate(each), strict=True)
            family.add_metric(total.labels, list(buckets), total.amount)
    return family


def _spending(session: Session) -> Iterator[Metric]:
    calls = CounterMetricFamily("corvid_model_calls", "Model calls answered.", labels=["model"])
    tokens = CounterMetricFamily(
        "corvid_tokens", "Tokens. The cached ones are among the input.", labels=["model", "type"]
    )
    cost = CounterMetricFamily("corvid_cost_usd", "Cost at the known prices.", labels=["model"])
    amounts = (Usage.calls, Usage.prompt_tokens, Usage.completion_tokens, Usage.cached_tokens)
    sums = select(col(Usage.model)).add_columns(*map(func.sum, (*amounts, Usage.cost_usd)))
    rows = session.connection().execute(
        sums.where(col(Usage.identity) == EVERYONE).group_by(Usage.model)
    )
    for model, answered, prompt, completion, cached, dollars in rows:
        calls.add_metric([model], answered)
        cost.add_metric([model], dollars)
        for kind, amount in (("input", prompt), ("output", completion), ("cached", cached)):
            tokens.add_metric([model, kind], amount)
    yield from (calls, tokens, cost)


def _state(session: Session, now: datetime) -> Iterator[Metric]:
    jobs = GaugeMetricFamily("corvid_queue_jobs", "Work that is due.", labels=["kind", "status"])
    waited = GaugeMetricFamily(
        "corvid_queue_wait_seconds",
        "How long the oldest queued work has been due.",
        labels=["kind"],
    )
    rows = select(Work.kind, Work.status, func.count(), func.min(Work.due_at))
    due = rows.where(col(Work.status).in_(UNFINISHED), Work.due_at <= now)
    # Turns are always listed, so that an empty queue is a zero and not a gap.
    counts = defaultdict(int, {("turn", status): 0 for status in UNFINISHED})
    waits = {"turn": 0.0}
    for kind, status, count, oldest in session.exec(due.group_by(Work.kind, Work.status)):
        counts[kind, status] = count
        if status == "queued":
            waits[kind] = (now - oldest).total_seconds()
    for labels, count in counts.items():
        jobs.add_metric(labels, count)
    for kind, seconds in waits.items():
        waited.add_metric([kind], seconds)
    up = GaugeMetricFamily("corvid_up", "Whether a part is well.", labels=["part"])
    for part in health.all_parts(session):
        up.add_metric([part.part], part.ok and is_fresh(part, now))
    yield from (jobs, waited, up)
