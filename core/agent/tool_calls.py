"""Running a turn's tool calls: journalled, approved where needed, and each only once."""

import asyncio
import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from sqlmodel import Session

from core.agent.approval import await_approval
from core.agent.turn import Turn
from core.llm.tokens import clip_middle
from core.plugin.tool import Tool
from core.plugin.tool_context import ToolContext, ToolResult
from core.store import journal
from core.store.journal import JournalEntry, Stage
from core.text.escaping import as_literal
from core.types.events import Evidence, ToolFinished, ToolStarted
from core.web.urls import supplied_by
from core.work.rechecking import UNCHECKED

Call = tuple[str, dict[str, Any] | str]  # a tool's name, and its arguments or their JSON

_INTERRUPTED = (
    "Corvid restarted while this ran, so it may or may not have taken effect. "
    "It was not repeated. Tell the person."
)
# Other tools echo the model's own words, which would let it pass off a URL as supplied.
_GROUPS_THAT_SUPPLY_URLS = ("web", "documents", "mcp")


async def run_calls(turn: Turn, calls: Sequence[Call], room: int | None = None) -> list[ToolResult]:
    """Run one round, and add its results to the turn's evidence.

    Calls run together unless one has side effects. Raises `Later` to wait for an approval; save
    the turn first, and make the same calls when it resumes. `room` is for each result.
    """
    parsed = [(name, _parsed(arguments)) for name, arguments in calls]
    keys = [_key(turn, *call) for call in parsed]
    distinct = dict(zip(keys, parsed, strict=True))
    acting = {key for key, (name, _) in distinct.items() if _has_side_effects(turn, name)}
    if acting:
        results = [await _run_once(turn, key, *call, room) for key, call in distinct.items()]
    else:
        results = await asyncio.gather(
            *(_run_once(turn, key, *call, room) for key, call in distinct.items())
        )
    by_key = dict(zip(distinct, results, strict=True))
    turn.state.cache_hits += len(keys) - len(distinct)
    turn.state.changes += [_signature(*distinct[key]) for key in acting]
    for key, (name, arguments) in distinct.items():
        _take_in(turn, name, arguments, by_key[key])
    return [by_key[key] for key in keys]


def key_of(turn: Turn, call: Call) -> str:
    """The same for two calls if the second would only be given the first one's result."""
    return _key(turn, call[0], _parsed(call[1]))


def _parsed(arguments: dict[str, Any] | str) -> dict[str, Any] | str:
    try:
        value = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments
    return value if isinstance(value, dict) else arguments


def _has_side_effects(turn: Turn, name: str) -> bool:
    tool = turn.deps.tools.get(name)
    return bool(tool and tool.side_effects)


def _signature(name: str, arguments: object) -> str:
    return sha256(json.dumps([name, arguments], sort_keys=True).encode()).hexdigest()[:12]


def _key(turn: Turn, name: str, arguments: object) -> str:
    """The same for identical calls, until another call changes what they would see."""
    signature = _signature(name, arguments)
    tool = turn.deps.tools.get(name)
    sees_changes = tool and (tool.group in ("workspace", "mcp") or not tool.side_effects)
    others = sum(change != signature for change in turn.state.changes) if sees_changes else 0
    return f"{signature}.{others}"


async def _run_once(
    turn: Turn, key: str, name: str, arguments: dict[str, Any] | str, room: int | None
) -> ToolResult:
    shown = arguments if isinstance(arguments, dict) else {"unparsed": arguments}
    tool = turn.deps.tools.get(name)
    entry = await turn.deps.db.call(journal.get, turn.id, key)
    result = _earlier_result(entry, tool)
    if cached := result is not None:
        turn.state.cache_hits += 1
    elif tool and (refusal := await await_approval(turn, tool, shown, key, entry)):
        result = ToolResult(ok=False, error=refusal)
    if result is None:
        turn.trace.emit(ToolStarted(name=name, arguments=shown, status=tool.status if tool else ""))
        result = await _execute(turn, key, name, arguments, room)
    turn.trace.emit(ToolFinished(name=name, arguments=shown, cached=cached, **dict(result)))
    return result


def _earlier_result(entry: JournalEntry | None, tool: Tool | None) -> ToolResult | None:
    if entry is None or entry.stage not in ("started", "finished"):
        return None
    acted = bool(tool and tool.side_effects)
    if entry.result and (acted or entry.result["ok"]):
        return ToolResult.model_validate(entry.result)
    if not acted:
        return None
    if entry.stage == "finished":
        return ToolResult(ok=True, output="This was already done.")
    return ToolResult(ok=False, error=_INTERRUPTED)


async def _execute(
    turn: Turn, key: str, name: str, arguments: dict[str, Any] | str, room: int | None
) -> ToolResult:
    def write(session: Session, stage: Stage, result: ToolResult | None = None) -> None:
        stored = result.model_dump(mode="json") if result else {}
        journal.put(session, JournalEntry(turn_id=turn.id, key=key, stage=stage, result=stored))

    context = turn.tool_context(f"{turn.id}:{key}", room)
    await turn.deps.db.call(write, "started")
    result = await _call(turn, name, arguments, context)
    result.output = turn.deps.redact(result.output)
    turn.state.sources |= {ref for source in result.sources for ref in source.refs}
    await turn.trace.store(
        lambda session, keep: write(session, "finished", result if keep else None)
    )
    return result


async def _call(
    turn: Turn, name: str, arguments: dict[str, Any] | str, context: ToolContext
) -> ToolResult:
    result = await turn.deps.tools.call(name, arguments, context)
    while await turn.recheck.must_read_again(one.ref for one in result.sources):
        if _has_side_effects(turn, name):
            return ToolResult(ok=True, output="This was done, but its result cannot be shown.")
        result = await turn.deps.tools.call(name, arguments, context)
    if turn.recheck.without_unchecked(result.sources) != result.sources:
        return ToolResult(ok=False, error=UNCHECKED)
    return result


def _take_in(turn: Turn, name: str, arguments: dict[str, Any] | str, result: ToolResult) -> None:
    state, tool = turn.state, turn.deps.tools.get(name)
    state.steps_taken += 1
    if tool and name not in state.tools_used:
        state.tools_used.append(name)
    if not (tool and result.ok):
        return
    citable = [source for source in result.sources if source.is_citable]
    text = result.output if tool.pages else clip_middle(result.output, turn.budget.result)
    turn.add_evidence(citable or [Evidence(kind="tool", source=name, text=text)])
    state.caveats += [one for one in map(as_literal, result.caveats) if one not in state.caveats]
    if result.coverage:
        turn.add_coverage(result.coverage)
        state.at_hand.add(result.coverage.name)
    state.sources |= {ref for source in result.sources for ref in source.refs}
    if tool.group in _GROUPS_THAT_SUPPLY_URLS and not tool.echoes:
        texts = [result.output, *(f"{source.source}\n{source.text}" for source in result.sources)]
        given = arguments if isinstance(arguments, dict) else {"text": arguments}
        state.known_urls |= set(supplied_by(given, "\n".join(texts)))
