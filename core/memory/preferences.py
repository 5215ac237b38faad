"""Standing preferences: memories that go into every prompt, whatever it is about."""

import re
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from sqlmodel import Session

from core.llm.tokens import clip, estimate
from core.memory.deps import MemoryDeps
from core.plugin.feature import Asking, Gathered
from core.store import preferences
from core.store.memories import SHORT_LIVED, Memory
from core.store.preferences import Standing
from core.types.audience import Scope
from core.types.events import Evidence

_TOKENS_FOR_DATE = 8
_OWN_NAME_KEYS = ("name", "first_name", "nickname", "preferred_name")
# This only sets the order, for when they do not all fit.
_INSTRUCTS = re.compile(
    r"\b(?:answer|repl[yi]|respon[ds]|explain|writ[ei]|speak|call me|always|never|prefer|avoid"
    r"|don['’]?t|from now on|please|use|beginner|style|format|language|units?)",
    re.IGNORECASE,
)


async def gather(deps: MemoryDeps, asking: Asking, tokens: int) -> Gathered:
    """What they asked Corvid to remember, their name, and what the model filed as a preference."""
    caller = asking.caller
    if not (caller.remembers and tokens):
        return Gathered()
    standing = await deps.db.call(_standing, caller.scope)
    zone = ZoneInfo(caller.timezone)
    evidence: list[Evidence] = []
    for one in sorted(standing, key=_rank):
        text = clip(one.text, tokens - _TOKENS_FOR_DATE) if not evidence else one.text
        if (cost := estimate(text) + _TOKENS_FOR_DATE) <= tokens:
            tokens -= cost
            day, ref = one.at.astimezone(zone).date().isoformat(), f"memory:{one.id}"
            evidence.append(Evidence(kind="memory", text=text, source=one.kind, date=day, ref=ref))
    return Gathered(evidence)


def _standing(session: Session, scope: Scope) -> list[Standing]:
    admitted = [
        one
        for one in preferences.standing(session, scope.owners)
        if scope.admits(one.owner, one.audience, one.shared)
        and not _is_replaced(session, one.superseded_by, scope)
        and _stands(one)
    ]
    return _without_restated(admitted)


def _stands(one: Standing) -> bool:
    if one.category in (*SHORT_LIVED, "event"):
        return bool(_INSTRUCTS.search(one.text))
    return one.pinned or one.category == "preference" or one.key in _OWN_NAME_KEYS


def _is_replaced(session: Session, successor_id: int | None, scope: Scope) -> bool:
    """As in recall, a successor that the reply's readers may not see changes nothing."""
    seen = set()
    while successor_id and successor_id not in seen:
        seen.add(successor_id)
        if (successor := session.get(Memory, successor_id)) is None:
            return scope.private
        if scope.admits(successor.owner, successor.audience, successor.shared):
            return True
        successor_id = successor.superseded_by
    return False


def _without_restated(rows: Sequence[Standing]) -> list[Standing]:
    """A fact has the time of its message, whose own words say more."""
    said = {(one.owner, one.at) for one in rows if one.kind == "message"}
    own = (one for one in rows if one.kind == "message" or (one.owner, one.at) not in said)
    return list({one.text: one for one in own}.values())


def _rank(one: Standing) -> tuple[bool, bool]:
    instructs = one.key in _OWN_NAME_KEYS or _INSTRUCTS.search(f"{one.key} {one.text}")
    return not instructs, not one.pinned
