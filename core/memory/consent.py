"""Showing what a request to forget would take, and waiting for a yes or a button.

The request waits in the work table. Its job does nothing, and by ending drops the listed text.
"""

import re
from datetime import datetime, timedelta

from pydantic import BaseModel
from sqlmodel import Session, col, select

from core.base.errors import CorvidError
from core.memory import forgetting
from core.memory.deps import MemoryDeps
from core.memory.erasure_plan import ErasurePlan
from core.plugin.feature import Call
from core.store import derivations, work
from core.store.turns import TurnRecord
from core.store.work import Work
from core.types.audience import Caller
from core.types.messages import Message
from core.types.outlet import Button, Reply
from core.work.job import Job

JOB = "forget_request"
ACTION = "confirm_forget"

_WAITS = timedelta(minutes=10)
_YES = re.compile(
    r"(?:(?:yes|yep|yeah|y|sure|confirm(?:ed)?|go ahead|do it|please|forget (?:it|them)"
    r"|erase (?:it|them)|s[ií]m?|oui|ja|tak|да|はい|是)[\s,.!]*){1,4}",
    re.IGNORECASE,
)
_NO = re.compile(r"(?:(?:no|nope|cancel|keep (?:it|them)|thanks|non|nein)[\s,.!]*){1,3}", re.I)
_KEPT = "I erased nothing."
_LAPSED = "That request is no longer open, so I erased nothing. Use `forget` again."


class _Request(BaseModel):
    plan: ErasurePlan
    message_ref: str


async def ask(deps: MemoryDeps, caller: Caller, message: Message, found: ErasurePlan) -> Reply:
    """The question, for the person's eyes alone. It replaces any that they left open."""
    request = _Request(plan=found, message_ref=message.ref)
    number = await deps.db.call(_open, caller.identity, request, deps.clock.now())
    return _question(number, found)


def _question(number: int, found: ErasurePlan) -> Reply:
    parts = [
        "Nothing is erased yet. This would go for good, with its words in my stored replies:",
        forgetting.listing(found.named),
    ]
    if found.learned:
        parts += ["So would what I learned from it:", forgetting.listing(found.learned)]
    buttons = [Button("Forget", ACTION, f"{number} all"), Button("Keep", ACTION, f"{number} none")]
    how = "Say **yes** to erase it, or **no** to keep it."
    if found.related:
        parts += ["These mention it, and would go too:", forgetting.listing(found.related)]
        buttons.insert(1, Button("Forget, but keep the mentions", ACTION, f"{number} named"))
        how = "Say **yes** to erase them all, or **no**. `forget only` keeps the mentions."
    return Reply("\n\n".join([*parts, how]), buttons=tuple(buttons))


async def opened_by(deps: MemoryDeps, caller: Caller, message: Message) -> Reply | None:
    """The question about the request that this message made, if it made one."""
    row = await deps.db.call(_waiting, caller.identity, deps.clock.now())
    if row is None or (request := _Request.model_validate(row.payload)).message_ref != message.ref:
        return None
    return _question(row.id, request.plan)


async def press(deps: MemoryDeps, call: Call) -> Reply:
    number, _, choice = call.argument.partition(" ")
    row = await deps.db.call(_waiting, call.caller.identity, deps.clock.now())
    if row is None or str(row.id) != number:
        raise CorvidError(_LAPSED)
    return Reply(await _decide(deps, call.caller, row, choice))


async def confirm(deps: MemoryDeps, caller: Caller, choice: str) -> str:
    if (row := await deps.db.call(_waiting, caller.identity, deps.clock.now())) is None:
        raise CorvidError(_LAPSED)
    return await _decide(deps, caller, row, choice)


async def answer_for(deps: MemoryDeps, message: Message, caller: Caller) -> str | None:
    """A yes counts only as the very next thing that they say, so it can mean nothing else."""
    text = message.text.strip()
    if message.scheduled or not (_YES.fullmatch(text) or _NO.fullmatch(text)):
        return None
    row = await deps.db.call(_waiting, caller.identity, deps.clock.now())
    if row is None or not await deps.db.call(_is_next, row, message):
        return None
    said = await _decide(deps, caller, row, "all" if _YES.fullmatch(text) else "none")
    return said if caller.scope.private or said == _KEPT else "Forgotten for good."


async def lapse(job: Job) -> None:
    """Ending is all that it does."""


async def _decide(deps: MemoryDeps, caller: Caller, row: Work, choice: str) -> str:
    request, said = _Request.model_validate(row.payload), _KEPT
    if choice != "none":
        asking = await deps.db.call(_turns_of_message, request.message_ref)
        done = await forgetting.erase(
            deps, caller.scope, request.plan, choice == "all", request_turns=asking
        )
        said = f"{forgetting.outcome(done)}."
    await deps.db.call(_close, row.id, request.message_ref if choice != "none" else "")
    await deps.erasure.scrub()
    return said


def _open(session: Session, identity: str, request: _Request, now: datetime) -> int:
    work.cancel(session, (col(Work.kind) == JOB) & (col(Work.owner) == identity))
    payload = request.model_dump(mode="json")
    number = work.add(session, JOB, payload, now, owner=identity, due=now + _WAITS) or 0
    found = request.plan
    quoted = {item.ref for item in (*found.named, *found.learned, *found.related)}
    if not derivations.link(session, f"work:{number}", {request.message_ref, *quoted}):
        raise CorvidError("That was erased meanwhile.")
    for turn in _turns_of_message(session, request.message_ref):  # its answer will list them
        derivations.link(session, turn, quoted)
    return number


def _close(session: Session, work_id: int, erased_request: str) -> None:
    work.erase(session, [str(work_id)])
    if erased_request:  # the platform still has it, and the list that answered it
        derivations.mark(session, [erased_request, f"turn:{erased_request}"])


def _waiting(session: Session, identity: str, now: datetime) -> Work | None:
    return next(
        (row for row in work.unfinished(session, JOB, [identity]) if row.due_at > now), None
    )


def _is_next(session: Session, row: Work, message: Message) -> bool:
    since = select(TurnRecord).where(
        TurnRecord.identity == row.owner, TurnRecord.created_at >= row.created_at
    )
    later = [turn for turn in session.exec(since) if (turn.work_id or 0) > row.id]
    return bool(later) and min(later, key=lambda turn: turn.work_id or 0).message_ref == message.ref


def _turns_of_message(session: Session, message_ref: str) -> list[str]:
    rows = select(TurnRecord.id).where(TurnRecord.message_ref == message_ref)
    return [f"turn:{turn_id}" for turn_id in session.exec(rows)]
