"""Quality: the critic's scores, the worst answers, gaps in the documents, and evaluations."""

import streamlit as st

from core.admin.insight import quality, turns
from core.admin.insight.periods import Period
from core.admin.insight.quality import Agreement
from core.admin.insight.turns import Filters
from core.admin.insight.viewer import Viewer
from dashboard import charts, controls, evaluations, rows, text, visit

_MOST_TOPICS = 20
_MOST_OF_A_TOPIC = 5


def show() -> None:
    viewer = visit.viewer()
    period, filters = controls.heading_with_period(viewer, "Quality")
    match controls.lazy_tabs(["Scores", "Review queue", "Unanswered", "Evaluations"]):
        case "Scores":
            _scores(viewer, period, filters)
        case "Review queue":
            _queue(viewer, filters)
        case "Unanswered":
            _unanswered(viewer, period, filters)
        case _:
            evaluations.show(viewer, filters)


def _scores(viewer: Viewer, period: Period, filters: Filters) -> None:
    axes = viewer.db.run(quality.axes, viewer, period, filters)
    if all(axis.mean is None for axis in axes.values()):
        text.empty(
            "No scored answers in this period",
            "The critic scores answers that rest on tools, documents or memories, and a sample of "
            "the rest. The embedded model is too small to judge, so with it none are scored.",
        )
        return
    st.caption("The mean of each axis, and how its scores are spread. Higher is better on all.")
    bands = [f"{low * 100:.0f}–{low * 100 + 20:.0f}%" for low in quality.BAND_STARTS]
    with st.grid(len(axes), min_column_width=150):
        for name, axis in axes.items():
            with st.container(border=True):
                text.show(text.figure(name.title(), text.percent(axis.mean)))
                charts.histogram(name, dict(zip(bands, axis.bands, strict=True)))
    trend, people = st.columns([3, 2])
    with trend:
        points = [(n, name, mean) for name, axis in axes.items() for n, mean in axis.trend.items()]
        charts.over_time("Trend", period, points, "line", ".0%", list(axes))
    with people, st.card("Does the critic agree with people?"):
        _agreement(viewer.db.run(quality.agreement, viewer, filters))


def _agreement(agreement: Agreement) -> None:
    if agreement.share is None:
        text.show(text.quiet("No scored answer has been rated in this period."))
        return
    counts = agreement.counts
    kappa = "" if agreement.kappa is None else f"Cohen's kappa {agreement.kappa:.2f}"
    rated = f"of {text.counted(counts.total(), 'rated answer')}"
    text.show(text.figure("", text.percent(agreement.share), rated, kappa))
    sides = {True: f"{quality.GOOD_SCORE:.0%} or more", False: "Lower"}
    lines = [
        (name, f"{counts[good, True]:,}", f"{counts[good, False]:,}")
        for good, name in sides.items()
    ]
    text.show(text.table(("Critic score", "Liked", "Disliked"), lines))


def _queue(viewer: Viewer, filters: Filters) -> None:
    page = controls.page_of("queue", (filters.platform, filters.model))
    found = viewer.db.run(quality.review_queue, viewer, filters, page)
    if not found.rows:
        advice = "Answers wait here when they are disliked, score low or fail the grounding check."
        text.empty("Nothing to review", advice)
        return
    count = f"The worst {found.total:,}" if found.total == turns.MOST_LISTED else found.total
    st.caption(
        f"{count} to review, worst first, whatever the period. "
        "Correct one or mark it reviewed to clear it."
    )
    rows.show_turns(found.rows)
    controls.pager("queue", found.pages)


def _unanswered(viewer: Viewer, period: Period, filters: Filters) -> None:
    with st.spinner("Grouping by topic…"):
        topics = visit.wait(quality.unanswered(viewer, period, filters))
    if not topics:
        advice = "Open channels' questions appear here when they get no answer, or a disliked one."
        text.empty("No unanswered questions", advice)
        return
    st.caption("Questions from open channels, by topic. A document or a correction answers them.")
    for topic in topics[:_MOST_TOPICS]:
        label = f"{text.literal(topic[0].turn.question[:120])} :gray-badge[{len(topic)}]"
        box = st.expander(label, key=f"topic_{topic[0].turn.id}", on_change="rerun")
        if box.open:
            with box:
                rows.show_turns(topic[:_MOST_OF_A_TOPIC])


if __name__ == "__main__":
    show()
