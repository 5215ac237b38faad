"""Turning a stored turn into a case."""

import re
from collections.abc import Sequence
from typing import Any

from sqlmodel import Session, select

from core.admin.cases.case import Case, Exchange, Recording
from core.admin.deps import AdminDeps
from core.base.errors import CorvidError
from core.knowledge import corrections
from core.store import derivations, evaluations, turns
from core.store.evaluations import SavedCase
from core.store.turns import TurnRecord
from core.text.prompts import render
from core.types.events import Done, Event, ModelCalled, Recalled, Routed, ToolFinished
from core.types.llm import ToolSpec

FORGOTTEN = "Something that this turn drew on was forgotten, and its trace with it."

_REMARKS = re.compile(r'<data about="earlier messages here">\n(.*?)\n</data>', re.DOTALL)


async def save_case(
    deps: AdminDeps,
    turn_id: str,
    expect_text: Sequence[str],
    expect_tools: Sequence[str] | None = None,
    category: str = "saved",
    allow_private: bool = False,
) -> SavedCase:
    """It replaces the turn's earlier case, and by default expects the tools that it called."""
    case = await case_from_turn(deps, turn_id, allow_private)
    record = _usable(await deps.db.call(turns.get, turn_id), allow_private)
    if expect_tools is None:
        expect_tools = record.tools.split(",")
    case.category = category.strip() or "saved"
    case.expect_text = [[text.strip()] for text in expect_text if text.strip()]
    case.expect_tools = [[name] for name in expect_tools if name]
    if not (case.expect_text or case.expect_tools):
        raise CorvidError("A case must expect some text or a tool, or it could never fail.")
    fields = case.model_dump(mode="json", exclude_defaults=True)
    now = deps.clock.now()
    saved = SavedCase(created_at=now, turn_id=turn_id, private=record.private, case=fields)
    return await deps.db.call(_add, saved)


async def saved_cases(deps: AdminDeps) -> list[Case]:
    return await deps.db.call(lambda s: [_to_run(s, row) for row in evaluations.saved_cases(s)])


async def case_from_turn(deps: AdminDeps, turn_id: str, allow_private: bool) -> Case:
    record = _usable(await deps.db.call(turns.get, turn_id), allow_private)
    events = await deps.db.call(turns.events, turn_id)
    routes = [event.route for event in events if isinstance(event, Routed)]
    is_goal = any(isinstance(event, Done) and event.answer.source == "goal" for event in events)
    if not routes or is_goal or not record.question:
        raise CorvidError("Only a question or a research run can be answered again.")
    was_told_to_research = (
        record.decision == "autonomous_task" and routes[0].decision != record.decision
    )
    return Case(
        question=record.question,
        mode="research" if was_told_to_research else "chat",
        at=record.created_at,
        **_recalled(events),
        **_prompted(events, deps.settings.agent.system_prompt),
        **_called(events, deps.tools.giving("figure")),
    )


def _usable(record: TurnRecord | None, allow_private: bool) -> TurnRecord:
    if record is None:
        raise CorvidError("There is no such turn. Its trace may have expired.")
    if record.erased:
        raise CorvidError(FORGOTTEN)
    if record.status == "running":
        raise CorvidError("That turn has not ended yet.")
    if record.private and not allow_private:
        raise CorvidError("That turn is private.")
    return record


def _add(session: Session, saved: SavedCase) -> SavedCase:
    if earlier := session.exec(select(SavedCase).where(SavedCase.turn_id == saved.turn_id)).first():
        earlier.case = saved.case
        saved = earlier
    evaluations.add(session, saved)
    if not derivations.link(session, saved.ref, [f"turn:{saved.turn_id}"]):
        raise CorvidError(FORGOTTEN)
    return saved


def _to_run(session: Session, saved: SavedCase) -> Case:
    """With the turn's correction as it is now, which leads the live bot's evidence too."""
    case = Case.model_validate(saved.case | {"id": f"saved-{saved.id}"})
    if correction := corrections.as_evidence(session, saved.turn_id):
        case.evidence = [*correction, *(case.evidence or ())]
    return case


def _recalled(events: Sequence[Event]) -> dict[str, Any]:
    """What the turn began with is pinned. What a run found later is put back to be found."""
    first, *later = [event.evidence for event in events if isinstance(event, Recalled)] or [[]]
    passages: dict[str, dict[str, None]] = {}
    for one in (one for found in later for one in found if one.kind == "document"):
        name = one.source if one.source.endswith((".md", ".txt")) else f"{one.source}.txt"
        passages.setdefault(name, {})[one.text] = None
    documents = {name: "\n\n".join(texts) for name, texts in passages.items()}
    return {"evidence": first, "documents": documents}


def _prompted(events: Sequence[Event], persona: str | None) -> dict[str, Any]:
    """The conversation and the place's instructions, which only the prompt records."""
    prompts = (e.messages for e in events if isinstance(e, ModelCalled) and e.purpose == "answer")
    if not (messages := next(prompts, None)):
        return {}
    system, *texts = [message.get("content", "") for message in messages]
    usual = render("system", persona=persona, help_desk=False, instructions="", today="", about="")
    usual += "\n" + render("retell", persona=persona, instructions="")
    lines = (
        line for line in system.splitlines() if not line.startswith(("Today is ", "About you: "))
    )
    own = [line for line in lines if line not in usual.splitlines()]
    history, question = [], ""
    for message, text in zip(messages[1:], texts, strict=True):
        if message["role"] == "user":
            question = text
        elif message["role"] == "assistant" and not message.get("tool_calls"):
            history.append(Exchange(question=question, answer=text))
    remarks = _REMARKS.findall("\n".join(texts))
    return {"instructions": "\n".join(own), "history": history, "remarks": remarks}


def _called(events: Sequence[Event], sums: set[str]) -> dict[str, Any]:
    """A sum is not recorded, since for other arguments the recording could only be wrong."""
    calls = [e for e in events if isinstance(e, ToolFinished) and e.name not in sums]
    fields = {"arguments", "output", "sources", "error"}
    recorded = [Recording(tool=call.name, **call.model_dump(include=fields)) for call in calls]
    offered = {s["name"]: s for e in events if isinstance(e, ModelCalled) for s in e.tools}
    names = dict.fromkeys(call.name for call in calls if call.name in offered)
    return {"recorded": recorded, "tools": [ToolSpec(**offered[name]) for name in names]}
