"""How an answer was judged: the critic's scores, the grounding check and any revision."""

import streamlit as st
from markupsafe import Markup

from core.admin.insight.traces import Trace
from core.types.events import AXES, Critiqued, Done, Revised
from dashboard import text
from dashboard.trace.steps import evidence_list

_SEVERITY_TONES = {"high": "poor", "medium": "fair", "low": ""}


def scores(trace: Trace) -> Markup:
    """Those of the delivered text. A forgotten turn keeps its figures, and not their reasons."""
    last = trace.last_check
    reasons = last.critique.reasons if last and last.critique else {}
    meters = [
        text.meter(axis.title(), f"{score:.0%}", score, text.tone_of(score), reasons.get(axis, ""))
        for axis in AXES
        if (score := getattr(trace.turn, f"score_{axis}")) is not None
    ]
    why = f": {last.not_scored.rstrip('.')}" if last and last.not_scored else ""
    return text.joined(meters) or text.quiet(f"Not scored{why}.")


def verdict(trace: Trace) -> Markup:
    turn = trace.turn
    if turn.grounding is None:
        return text.tag("grounding unchecked")
    if _is_from_own_knowledge(trace):
        return text.tag("from the model's own knowledge")
    outcome, tone = ("passed", "good") if turn.grounded else ("failed", "poor")
    warned = text.tag("the asker was warned", "poor") if trace.ending and trace.ending.warn else ""
    return text.joined([text.tag(f"grounding check {outcome}: {turn.grounding:.0%}", tone), warned])


def show_answer(trace: Trace) -> None:
    """With its unsupported sentences highlighted, if it has any."""
    last = trace.last_check
    if trace.hidden:
        text.show(text.plain("", hidden=True))
    elif last and (unsupported := last.grounding.unsupported) and not _is_from_own_knowledge(trace):
        note = text.quiet("Highlighted sentences are not backed by the evidence.")
        text.show(text.marked(trace.answer or last.draft, unsupported))
        text.show(note)
    else:
        waiting = trace.turn.status == "running"
        text.show(text.quiet("Still being written.") if waiting else text.prose(trace.answer))


def report(trace: Trace) -> Markup:
    """The full text, when the answer is a summary of it."""
    texts = (done.answer.report for done in trace.of(Done) if done.answer.report)
    return text.joined(text.folded(text.strong("Full report"), text.prose(one)) for one in texts)


def show_evidence(trace: Trace) -> None:
    nothing = text.quiet("None: no tool, document or memory went into this answer.")
    text.show(evidence_list(trace.evidence, trace.steps_hidden) or nothing)


def show_issues(trace: Trace) -> None:
    text.show(_issues(trace.last_check, trace.steps_hidden))


def show_revisions(trace: Trace) -> None:
    reviews, hidden = {one.draft: one for one in trace.of(Critiqued)}, trace.steps_hidden
    for revision in trace.of(Revised):
        outcome = "Revision kept" if revision.kept else "Revision dropped"
        with st.card(outcome, caption=text.literal(revision.reason) or None, height="content"):
            versions = {"Draft": revision.before, "Revision": revision.after}
            for column, (name, body) in zip(st.columns(2), versions.items(), strict=True):
                review = None if hidden else reviews.get(body)
                doubts = review.grounding.unsupported if review else []
                shown = text.plain("", hidden) if hidden else text.marked(body, doubts)
                with column:
                    text.show(text.quiet(name), shown)
                    text.show(_issues(review, hidden))


def _is_from_own_knowledge(trace: Trace) -> bool:
    """Such an answer is not held to the memories that happened to be recalled beside it."""
    return trace.turn.grounded is False and not trace.turn.unsupported


def _issues(review: Critiqued | None, hidden: bool) -> Markup:
    return text.joined(
        text.block(
            "entry",
            text.tag(f"{issue.severity} issue", _SEVERITY_TONES[issue.severity]),
            text.span("withheld", "Private") if hidden else issue.text,
        )
        for issue in (review.critique.issues if review and review.critique else [])
    )
