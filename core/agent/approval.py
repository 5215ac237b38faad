"""Tools that wait for the asker to press Approve. The turn is set aside meanwhile."""

from datetime import timedelta
from typing import Any

from sqlmodel import Session

from core.agent.deps import AgentDeps
from core.agent.turn import Turn
from core.base.errors import CorvidError
from core.plugin.feature import Call
from core.plugin.tool import Tool
from core.store import derivations, journal, turns, work
from core.store.journal import JournalEntry
from core.text.escaping import as_code_block
from core.types.events import ApprovalAsked
from core.types.messages import CHAT_PLATFORMS, conversation_of
from core.types.outlet import Button, Reply
from core.work.job import Later

LAPSES_AFTER = timedelta(minutes=10)
_LIKELIEST = 3
_MOST_TURNS = 5000

_OUTCOMES = {
    "approved": ("Approved.", None),
    "denied": ("Denied.", "The person did not approve this, so it was not run."),
    "asked": ("No answer in ten minutes, so I left it.", "The request for approval lapsed."),
}


async def await_approval(
    turn: Turn, tool: Tool, arguments: dict[str, Any], key: str, entry: JournalEntry | None
) -> str | None:
    """None if the call may run, or else why not. Raises `Later` while the asker decides."""
    deps, platform = turn.deps, turn.message.place.platform
    # Not `turn.tools`, which lacks a tool that an MCP server added during the turn.
    must_ask = deps.tools.needs_approval(tool) or await _may_be_anothers_wish(turn, tool, arguments)
    if not must_ask or tool not in deps.tools.available(turn.caller):
        return None
    if platform not in (*CHAT_PLATFORMS, "terminal", "dashboard"):
        return "This tool needs approval, which can be given only in chat or in the terminal."
    question = describe_call(tool.name, arguments)
    if entry is None:
        await deps.db.call(_open_request, turn, key)
    elif entry.stage != "asked" or (entry.lapses_at and deps.clock.now() >= entry.lapses_at):
        note, refusal = _OUTCOMES.get(entry.stage, _OUTCOMES["approved"])
        await _show(turn, key, Reply(question, note=note))
        return refusal
    value = f"{turn.id}:{key}"
    buttons = (Button("Approve", "approve", value), Button("Deny", "deny", value))
    await _show(turn, key, Reply(question, buttons=buttons))
    turn.trace.emit(ApprovalAsked(name=tool.name, arguments=arguments, call_key=value))
    await turn.trace.store()
    deps.work.wake()
    raise Later


async def _may_be_anothers_wish(turn: Turn, tool: Tool, arguments: dict[str, Any]) -> bool:
    """A change that the asker's own words don't call for, with other people's in the prompt."""
    is_change = tool.side_effects and tool.group != "memory"  # those check who said it themselves
    if not is_change or arguments.get("action") == "list":
        return False
    if tool.is_asked_for and tool.is_asked_for(turn.question):
        return False
    state, me = turn.state, turn.caller.identity
    since = state.began_at or turn.job.created_at
    past = await turn.deps.db.call(turns.recent, conversation_of(turn.message), since, _MOST_TURNS)
    # A short follow-up takes the route of the question before it, which may be another's.
    is_own_route = not past or past[0].identity == me
    if is_own_route and tool.name in turn.route.tools[: 1 if tool.is_asked_for else _LIKELIEST]:
        return False
    return (
        bool(state.remarks or state.quoted)
        or any(one.author for one in turn.evidence)
        or any(old.identity != me for old in past)
        or await turn.deps.db.call(_drew_on_chat, [old.ref for old in past])
    )


def _drew_on_chat(session: Session, turn_refs: list[str]) -> bool:
    """An earlier answer may repeat what it read in a channel."""
    return any(ref.startswith("channel:") for ref in derivations.sources_of(session, turn_refs))


def describe_call(name: str, arguments: dict[str, Any]) -> str:
    body = "\n".join(f"{field}: {value}" for field, value in arguments.items())
    return f"May I run `{name}`?\n{as_code_block(body)}"


async def decide(deps: AgentDeps, call: Call, approved: bool) -> Reply | None:
    turn_id, _, key = call.argument.partition(":")
    await deps.db.call(_record_decision, deps, call, turn_id, key, approved)
    deps.work.wake()
    return None


def _open_request(session: Session, turn: Turn, key: str) -> None:
    lapses_at = turn.deps.clock.now() + LAPSES_AFTER
    journal.put(session, JournalEntry(turn_id=turn.id, key=key, stage="asked", lapses_at=lapses_at))
    # The due time is set before anyone can press, so that an early press is not overwritten.
    work.change(session, turn.job.id, {"due_at": lapses_at, "order_key": None})


def _record_decision(
    session: Session, deps: AgentDeps, call: Call, turn_id: str, key: str, approved: bool
) -> None:
    turn, now = turns.get(session, turn_id), deps.clock.now()
    if turn and turn.identity != call.caller.identity:
        raise CorvidError("Only the person who asked can decide this.")
    if not (turn and turn.work_id and journal.decide(session, turn_id, key, approved, now)):
        raise CorvidError("That request is no longer open.")
    work.change(session, turn.work_id, {"due_at": now})


async def _show(turn: Turn, key: str, reply: Reply) -> None:
    if turn.message.place.platform in CHAT_PLATFORMS:
        await turn.deps.delivery.send(turn.message.address, reply, f"approval:{turn.id}:{key}")
