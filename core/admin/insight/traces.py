"""One turn with its events."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel
from sqlmodel import Session, col, func, select

from core.admin.insight.turns import shown
from core.admin.insight.viewer import Hidden, Viewer, is_open
from core.base.errors import CorvidError
from core.store import derivations, turns
from core.store.documents import Document
from core.store.memories import Memory
from core.store.turns import TurnEvent, TurnRecord
from core.types import events as ev
from core.types.context import ContextBudget

Kind = TypeVar("Kind")
Shape = TypeVar("Shape", bound=BaseModel)

# All that a private trace shows. A new field is hidden until it is named here.
_FIGURES: dict[type[BaseModel], str] = {
    ev.Routed: "route",
    ev.Route: "decision tools confidence sure several_parts",
    ev.Recalled: "evidence budget",
    ContextBudget: "total reserve spent",
    ev.Evidence: "kind score",
    ev.Planned: "steps",
    ev.PlanStep: "status",
    ev.ModelCalled: (
        "purpose model prompt_tokens completion_tokens cached_tokens trimmed_tokens cut_short "
        "cost_usd"
    ),
    ev.ToolFinished: "ok truncated cached sources",
    ev.Critiqued: "grounding critique not_scored",
    ev.Grounding: "grounded grounding warn",
    ev.Critique: "scores issues",
    ev.Issue: "severity",
    ev.Revised: "kept",
    ev.Done: "answer",
    ev.Answer: (
        "source steps_taken confidence refinements memory_used llm_calls early_stopped warn"
    ),
}
_EVERY_EVENT = ("type", "at_ms", "duration_ms")


@dataclass(frozen=True)
class Trace:
    turn: TurnRecord
    hidden: bool  # its question and answer are withheld
    steps_hidden: bool  # the text of its events is, as also when they quote something private
    events: list[ev.Event]

    def of(self, kind: type[Kind]) -> list[Kind]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def answer(self) -> str:
        return first_answer(self.turn, self.events)

    @property
    def ending(self) -> ev.Answer | None:
        return next((done.answer for done in reversed(self.of(ev.Done))), None)

    @property
    def budget(self) -> ContextBudget | None:
        """How the first prompt's room was spent. One that was refused as too long is made again."""
        return next((one.budget for one in reversed(self.of(ev.Recalled)) if one.budget), None)

    @property
    def last_check(self) -> ev.Critiqued | None:
        """That of the delivered text."""
        return next(reversed(self.of(ev.Critiqued)), None)

    @property
    def evidence(self) -> list[ev.Evidence]:
        """What the answer had to go on."""
        found = [one for event in self.of(ev.Recalled) for one in event.evidence]
        for call in self.of(ev.ToolFinished):
            if call.ok and not call.cached:
                output = ev.Evidence(kind="tool", source=call.name, text=call.output)
                found += [one for one in call.sources if one.is_citable] or [output]
        return found


def first_answer(turn: TurnRecord, events: Sequence[ev.Event]) -> str:
    """As it was given. A correction replaces the turn's own."""
    if not turn.corrected:
        return turn.answer
    return next((one.answer.response for one in reversed(events) if isinstance(one, ev.Done)), "")


def trace(session: Session, viewer: Viewer, turn_id: str) -> Trace | None:
    if "\0" in turn_id or (turn := turns.get(session, turn_id)) is None:
        return None
    seen, events = shown(viewer, turn), turns.events(session, turn_id)
    withheld = not viewer.has_opened(turn) and (
        turn.private or _quotes_private(session, turn, events)
    )
    if withheld:
        routed = [name for one in events if isinstance(one, ev.Routed) for name in one.route.tools]
        events = [_without_text(event, {*turn.tools.split(","), *routed}) for event in events]
    return Trace(seen.turn, seen.hidden, withheld, events)


def has_grown(session: Session, seen: Trace) -> bool:
    """Whether a running turn has moved on since it was read."""
    status = session.exec(select(TurnRecord.status).where(TurnRecord.id == seen.turn.id)).first()
    events = session.exec(select(func.count()).where(TurnEvent.turn_id == seen.turn.id)).one()
    return (status, events) != (seen.turn.status, len(seen.events))


def readable(session: Session, viewer: Viewer, turn_id: str) -> Trace:
    """For actions on a turn's question and answer."""
    found = trace(session, viewer, turn_id)
    if found is None or found.turn.erased:
        raise CorvidError("That turn was forgotten, or is older than traces are kept.")
    if found.hidden:
        raise Hidden
    return found


def _quotes_private(session: Session, turn: TurnRecord, events: Sequence[ev.Event]) -> bool:
    """An open channel's prompts can hold a memory shared from a DM, or a since closed channel's."""
    refs = derivations.sources_of(session, [turn.ref])
    for event in events:
        refs |= {one.ref for one in getattr(event, "evidence", getattr(event, "sources", []))}
    for prefix, table in (("memory:", Memory), ("document:", Document)):
        ids = [int(ref.removeprefix(prefix)) for ref in refs if ref.startswith(prefix)]
        public = select(table.id).where(col(table.id).in_(ids), is_open(table.audience))
        # One that is gone counts as private, since nothing says any more who could read it.
        if ids and len(session.exec(public).all()) < len(ids):
            return True
    return _repeats_private_turn(session, turn, refs)


def _repeats_private_turn(session: Session, turn: TurnRecord, refs: Collection[str]) -> bool:
    """An earlier answer, whole or in a summary, may have drawn on a channel that closed since."""
    hidden = select(TurnRecord.id).where(
        TurnRecord.conversation == turn.conversation,
        TurnRecord.created_at <= turn.created_at,
        col(TurnRecord.private),
    )
    found = {f"turn:{turn_id}" for turn_id in session.exec(hidden)}
    has_summary = any(ref.startswith("summary:") for ref in refs)
    return bool(found) if has_summary else not found.isdisjoint(refs)


def _without_text(event: ev.Event, tools: Collection[str]) -> ev.Event:
    bare = _figures_of(event)
    if isinstance(event, ev.ToolStarted | ev.ToolFinished | ev.ApprovalAsked):
        # The name of a tool that does not exist is the model's own text.
        return bare.model_copy(update={"name": event.name if event.name in tools else "tool"})
    if isinstance(event, ev.ModelCalled) and event.error:
        return bare.model_copy(update={"error": "The call failed."})
    return bare


def _figures_of(whole: Shape) -> Shape:
    kept = {*_EVERY_EVENT, *_FIGURES.get(type(whole), "").split()}
    values = {}
    for name, value in whole:
        if name in kept:
            values[name] = _pared(value)
        elif type(whole).model_fields[name].is_required():
            values[name] = type(value)()
    return type(whole)(**values)


def _pared(value: object) -> object:
    if isinstance(value, list):
        return [_pared(one) for one in value]
    return _figures_of(value) if isinstance(value, BaseModel) else value
