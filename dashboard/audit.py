"""The audit log, and what each run of consolidation and pruning changed."""

from functools import partial
from typing import Any

import streamlit as st

from core.admin.insight import history, status
from core.admin.insight.viewer import Viewer
from core.store.work import UNFINISHED, Work
from dashboard import controls, text, visit, waiting

_JOBS = {
    "consolidate": ("Consolidation", "Merges facts into cards, and settles contradictions."),
    "prune": ("Pruning", "Sets aside what is old, unimportant and unused."),
}


def show_log(viewer: Viewer, name: str, **which: Any) -> None:
    found = viewer.db.run(history.audit_log, viewer, controls.page_of(name, which), **which)
    if not found.rows:
        text.empty("No entries", "Each change to a memory is recorded, and so is each reveal.")
        return
    lines = [
        (
            text.span("nowrap", text.when(event.at)),
            text.tag(event.action.replace("_", " ")),
            text.joined(
                [
                    text.plain(event.detail, hidden),
                    text.quiet(event.subject, event.owner, event.actor and f"by {event.actor}"),
                ]
            ),
        )
        for event, hidden in found.rows
    ]
    text.show(text.table((), lines))
    controls.pager(name, found.pages)


def show_upkeep(viewer: Viewer) -> None:
    waiting.warn_if_stopped(viewer, "these jobs wait")
    for kind, (title, purpose) in _JOBS.items():
        runs = viewer.db.run(history.runs, kind)
        with st.card(title, caption=purpose, height="content"):
            pending = next((run for run in runs if run.status in UNFINISHED), None)
            if st.button("Run now", kind, icon=":material/play_arrow:", disabled=bool(pending)):
                visit.wait(viewer.deps.work.enqueue(kind, {}, order=f"periodic:{kind}"))
                controls.done(f"{title} is queued.")
            with st.container(gap="xsmall"):
                for run in runs:
                    _show_run(viewer, run)
            if pending:
                waiting.redraw_when(partial(viewer.db.run, status.has_ended, pending.id))


def _show_run(viewer: Viewer, run: Work) -> None:
    counts = {name: count for name, count in run.result.items() if isinstance(count, int) and count}
    changes = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    outcome = run.status if run.status != "done" else changes or "nothing to change"
    facts = (text.when(run.created_at), outcome, run.error or run.result.get("waiting", ""))
    if not counts:
        text.show(text.quiet(*facts))
        return
    label = text.literal(" · ".join(filter(None, facts)))
    box = st.expander(label, key=f"run_{run.id}", on_change="rerun")
    if box.open:
        with box:
            show_log(viewer, f"run_{run.id}", work_id=run.id)
