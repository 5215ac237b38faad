"""Evaluation runs, and the cases that were saved from traces."""

import streamlit as st
from markupsafe import Markup

from core.admin.insight import evaluations
from core.admin.insight.evaluations import Failure, ShownCase
from core.admin.insight.sql import Page
from core.admin.insight.turns import Filters
from core.admin.insight.viewer import ALL_TURNS, Viewer
from core.evals.agent.summary import by_category, changes
from core.store import evaluations as stored
from core.store.evaluations import EvalRun
from dashboard import controls, text, visit


def show(viewer: Viewer, filters: Filters) -> None:
    if runs := viewer.db.run(evaluations.runs, filters):
        if filters.platform:
            st.caption("A run has no platform, so that filter narrows only the saved cases.")
        _latest_by_model(viewer, runs)
        _history(viewer, runs)
    elif viewer.db.run(stored.runs, 1):
        text.empty("No run matches", "Choose a longer period, or another model.")
    else:
        advice = "Run {}, and its results appear here by model and category."
        text.empty("No evaluation runs yet", text.with_command(advice, "corvid eval agent"))
    cases = viewer.db.run(evaluations.saved_cases, viewer, filters, controls.page_of("cases"))
    if total := viewer.db.run(evaluations.saved_cases, viewer, Filters()).total:
        count = f"{cases.total:,} of {total:,} match the filters. " * (cases.total < total)
        with st.card("Saved cases", caption=f"{count}`corvid eval agent --saved` runs them all."):
            _cases(viewer, cases)


def _name(run: EvalRun) -> str:
    return run.model + ("" if run.router_help else ", without the router")


def _latest_by_model(viewer: Viewer, runs: list[EvalRun]) -> None:
    for suite in dict.fromkeys(run.suite for run in runs):
        latest = {_name(run): run for run in reversed(runs) if run.suite == suite}
        columns = [
            {one.name: one for one in by_category(viewer.db.run(stored.results, run.id))}
            for run in latest.values()
        ]
        lines = [
            (
                name,
                *(
                    _passed(one[name].passed, one[name].cases) if name in one else "–"
                    for one in columns
                ),
            )
            for name in sorted({name for column in columns for name in column})
        ]
        total = (text.strong("All"), *(_passed(run.passed, run.cases) for run in latest.values()))
        with st.card(text.literal(f"Suite: {suite}"), caption="Each model's latest run."):
            text.show(text.table(("Category", *latest), [*lines, total]))
            for name, run in latest.items():
                if run.passed < run.cases:
                    text.show(text.strong(f"Failed on {name}"), _failures(viewer, run))


def _failures(viewer: Viewer, run: EvalRun) -> Markup:
    return text.joined(map(_failure, viewer.db.run(evaluations.failures, viewer, run.id)))


def _failure(failure: Failure) -> Markup:
    result, case = failure.result, failure.case
    heading = text.block("", text.tag(result.case_id, "poor"), text.span("quiet", result.category))
    if case:
        question = text.plain(case.question or "", hidden=case.question is None)
        facts = text.quiet(case.expects and f"expects {case.expects}", f"turn {case.turn_id}")
        return text.block("entry", heading, question, facts)
    answer = result.answer and text.folded(text.quiet("Its answer"), text.plain(result.answer))
    return text.block("entry", heading, text.plain(result.problem), answer)


def _passed(passed: int, cases: int) -> str:
    share = passed / cases if cases else 0
    rate = text.tag(text.percent(share), text.tone_of(share))
    return text.joined([rate, text.span("quiet", f"{passed} of {cases}")])


def _history(viewer: Viewer, runs: list[EvalRun]) -> None:
    headings = ("When", "Suite", "Model", "Passed", "Called its tool", "Tokens", "Since the last")
    lines = [
        (
            *(text.when(run.created_at), run.suite, _name(run), _passed(run.passed, run.cases)),
            *(text.percent(run.tool_call_rate), f"{run.tokens:,}", _changes(viewer, run)),
        )
        for run in runs[:10]
    ]
    with st.card("Runs"):
        text.show(text.table(headings, lines))


def _changes(viewer: Viewer, run: EvalRun) -> str:
    if (earlier := viewer.db.run(stored.previous, run)) is None:
        return "–"
    found = changes(*(viewer.db.run(stored.results, one.id) for one in (earlier, run)))
    counts = f"{len(found.fixed)} fixed, {len(found.broken)} broken"
    return text.joined([counts, text.block("quiet poor", ", ".join(found.broken))])


def _cases(viewer: Viewer, cases: Page[ShownCase]) -> None:
    if any(one.question is None for one in cases.rows):
        controls.reveal_button(viewer, ALL_TURNS, "Reveal private turns", kind="tertiary")
    with st.container(gap=None):
        for one in cases.rows:
            with controls.row(one.ref):
                facts = text.quiet(
                    f"saved-{one.ref.removeprefix('case:')}",
                    text.when(one.created_at),
                    f"turn {one.turn_id}",
                    one.expects and f"expects {one.expects}",
                )
                text.show(text.plain(one.question or "", hidden=one.question is None), facts)
                if st.button("Remove", one.ref, icon=":material/delete:", type="tertiary"):
                    visit.wait(viewer.deps.erasure.erase([one.ref]))
                    controls.done("Case removed.")
    controls.pager("cases", cases.pages)
