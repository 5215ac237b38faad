"""The audit log, and what each run of consolidation and pruning changed."""

from functools import partial
from typing import Any

import streamlit as st

from core.admin.insight import history, memory, status
from core.admin.insight.history import Entry
from core.admin.insight.viewer import Viewer, memories_of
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
    with st.container(gap=None):
        for entry in found.rows:
            with controls.row(f"{name}-{entry.event.id}"):
                _show_entry(viewer, entry, f"{name}_{entry.event.id}")
    controls.pager(name, found.pages)


def _show_entry(viewer: Viewer, entry: Entry, key: str) -> None:
    event, by = entry.event, entry.actor_name and f"by {entry.actor_name}"
    owner = entry.owner_name and f"about {entry.owner_name}"
    subject = "memories" if event.subject == memories_of(entry.person) else event.subject
    facts = text.joined([text.when(event.at), subject, owner, by], " · ")
    text.show(
        text.block("", text.tag(event.action.replace("_", " ")), text.span("quiet", facts)),
        text.plain(event.detail, entry.hidden),
    )
    if entry.hidden and entry.person:
        theirs = memories_of(entry.person)
        controls.reveal_button(viewer, theirs, "Reveal", event.owner, "tertiary", f"reveal_{key}")
    if entry.restorable:
        restore_button(viewer, entry.restorable, key)


def restore_button(viewer: Viewer, memory_id: int, key: object) -> None:
    if st.button("Restore", f"restore_{key}", icon=":material/undo:", type="tertiary"):
        visit.wait(memory.restore(viewer, memory_id))
        controls.done("Restored.")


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
