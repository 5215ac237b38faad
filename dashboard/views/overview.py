"""Overview: use, speed, cost and health."""

from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from core.admin.insight import activity, status, turns
from core.admin.insight.activity import Activity, Figures, Split
from core.admin.insight.periods import Period
from core.admin.insight.status import Allowance, JobState
from core.admin.insight.viewer import Viewer
from core.types.messages import CHAT_PLATFORMS
from dashboard import charts, controls, text, visit, waiting

_SPLITS: dict[str, Split] = {"By platform": "platform", "By model": "model"}
_NO_MODEL = "no model"


def show() -> None:
    viewer = visit.viewer()
    period, filters = controls.heading_with_period(viewer, "Overview")
    waiting.warn_if_stopped(viewer, "nobody is being answered")
    headline, state = st.container(), st.container()
    if viewer.db.run(turns.exists):
        split = _SPLITS[controls.switch("Split", "split", list(_SPLITS), "By platform")]
        found = viewer.db.run(activity.activity, viewer, period, filters, split)
        with headline:
            _headline(found.total)
        _charts(period, found)
        _breakdown(split, found)
    else:
        with headline:
            controls.no_turns_yet("Use, speed, scores and cost will be charted here.")
    with state:
        _state(viewer)


def _headline(total: Figures) -> None:
    rated = total.liked + total.disliked
    metrics = (
        ("Turns", f"{total.turns:,}", f"{total.failed:,} failed"),
        ("People", f"{total.people:,}", "who asked"),
        ("Critic score", text.percent(total.score), f"{total.scored:,} scored"),
        ("Liked", text.percent(total.liked / rated if rated else None), f"{rated:,} rated"),
        (
            "Latency, p50",
            text.duration(total.latency_ms(0.5)),
            f"p95 {text.duration(total.latency_ms(0.95))}",
        ),
        ("Tokens", text.compact(total.tokens), text.money(total.cost_usd)),
    )
    text.show(text.block("figures", *(text.figure(*metric) for metric in metrics)))


def _charts(period: Period, found: Activity) -> None:
    groups = sorted(group or _NO_MODEL for group in found.groups)

    def by_group(value: Callable[[Figures], float | None]) -> list[charts.Point]:
        return [(n, group or _NO_MODEL, value(one)) for (n, group), one in found.cells.items()]

    def overall(**series: Callable[[Figures], float | None]) -> list[charts.Point]:
        buckets = found.buckets.items()
        return [(n, name, value(one)) for name, value in series.items() for n, one in buckets]

    def seconds(share: float) -> Callable[[Figures], float | None]:
        return lambda one: None if (ms := one.latency_ms(share)) is None else ms / 1000

    thumbs = overall(liked=lambda one: one.liked, disliked=lambda one: one.disliked)
    with st.grid(2, min_column_width=340):
        charts.over_time("Turns", period, by_group(lambda one: one.turns), "bar", series=groups)
        latency = overall(p50=seconds(0.5), p95=seconds(0.95))
        charts.over_time("Latency in seconds", period, latency, "line", ",~f")
        charts.over_time("Tokens", period, by_group(lambda one: one.tokens), "bar", series=groups)
        charts.over_time("Cost", period, by_group(lambda one: one.cost_usd), "bar", "$.2~r", groups)
    with st.grid(3, min_column_width=260):
        charts.over_time("Critic score", period, by_group(lambda f: f.score), "line", ".0%", groups)
        charts.over_time("Feedback", period, thumbs, "bar", series=("liked", "disliked"))
        charts.over_time("People", period, overall(people=lambda one: one.people), "bar")


def _breakdown(split: Split, found: Activity) -> None:
    headings = ("Turns", "Failed", "Score", "Liked", "Disliked", "p50", "p95", "Tokens", "Cost")
    rows = [
        (
            *(group or _NO_MODEL, f"{one.turns:,}", f"{one.failed:,}", text.percent(one.score)),
            *(f"{one.liked:,}", f"{one.disliked:,}"),
            *(text.duration(one.latency_ms(share)) for share in (0.5, 0.95)),
            *(f"{one.tokens:,}", text.money(one.cost_usd)),
        )
        for group, one in sorted(found.groups.items(), key=lambda pair: -pair[1].turns)
    ]
    if rows:
        with st.container(border=True):
            text.show(text.table((split.title(), *headings), rows))


def _state(viewer: Viewer) -> None:
    settings, now = viewer.deps.settings, viewer.deps.clock.now()
    health, budgets = st.columns(2)
    with health, st.card("Health"):
        _health(viewer)
    with budgets, st.card("Today's tokens", caption="Budgets renew at midnight UTC."):
        text.show(*map(_allowance, viewer.db.run(status.allowances, settings, now)))


def _health(viewer: Viewer) -> None:
    parts = viewer.db.run(status.running_parts, viewer.deps.clock.now())
    lines = [
        (
            part.part,
            text.tag(*("up", "good") if part.ok else ("down", "poor")),
            text.quiet(part.detail),
        )
        for part in parts
    ]
    absent = [name for name in CHAT_PLATFORMS if all(name != part.part for part in parts)]
    hint = text.quiet(text.with_command("{} connects it.", "corvid setup"))
    lines += [(name, text.tag("off"), hint) for name in absent if parts]
    text.show(text.table((), lines) if lines else text.quiet("Unknown while Corvid is stopped."))
    if jobs := viewer.db.run(status.jobs):
        failing = sum(bool(job.problem) for job in jobs)
        label = f"Jobs: {failing} in trouble" if failing else "Jobs: all well"
        with st.expander(label, expanded=bool(failing), type="compact"):
            text.show(text.table(("Job", "Last ended", "Waiting", ""), map(_job, jobs)))


def _job(job: JobState) -> tuple[object, ...]:
    outcome = text.span("poor", job.problem) if job.problem else ""
    return job.kind.replace("_", " "), text.when(job.last_ended), job.waiting, outcome


def _allowance(allowance: Allowance) -> Markup:
    of_limit = f" of {allowance.limit:,}" if allowance.limit else ""
    used = f"{allowance.spent:,}{of_limit} used"
    if (left := allowance.left) is None:
        line = text.block(
            "between", text.span("", allowance.name), text.quiet(used, "no limit known")
        )
        return text.block("entry", line)
    tone = "good" if left >= 0.3 else "fair" if left >= 0.15 else "poor"
    return text.meter(allowance.name, f"{left:.0%} left, {used}", left, tone)


if __name__ == "__main__":
    show()
