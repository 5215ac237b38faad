"""The model's memory tools. Code checks that the person asked, so no web page can use them."""

import asyncio
import re
from typing import Annotated

from core.memory import forgetting, managing, recording, wording
from core.memory.deps import MemoryDeps
from core.memory.recall import recall as recall_memories
from core.plugin.tool import tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.store import memories, turns
from core.text.words import terms

_RECALL_TOKENS = 600
_RECENT_MESSAGES = 5
_BACKED_SHARE = 0.5
_ASKS_TO_FORGET = re.compile(
    r"forget|erase|delete|remove|wipe|clear|unlearn|scrub|drop|stop remembering"
    r"|n['’]?t (?:keep|remember|store)"
    r"|olvid|borr|oubli|effac|vergiss|vergess|vergeet|lösch|esquec|dimentic|забуд|удали|忘|잊",
    re.IGNORECASE,
)
_THIRD_PERSON = re.compile(r"\b(?:the )?(?:user|person|asker)(?:['’]s)?\b", re.IGNORECASE)


@tool_with_deps(group="memory", side_effects=True, status="Remembering")
async def remember(
    deps: MemoryDeps, ctx: ToolContext, fact: Annotated[str, "in the user's own words"]
) -> str:
    """Keep for good something that the user has said and asked you to remember."""
    scope, claim = ctx.caller.scope, _THIRD_PERSON.sub("", fact)
    if ctx.message.scheduled:
        raise ToolError("A scheduled task cannot add memories.")
    if wording.is_backed(claim, ctx.message.text, _BACKED_SHARE):
        await managing.remember(deps, ctx.caller, ctx.message, ctx.message.text)
        return "Remembered."
    said = await asyncio.to_thread(
        deps.db.run, memories.current, scope.identity, scope.audience, "message"
    )
    for memory in reversed(said[-_RECENT_MESSAGES:]):
        is_statement = memory.importance > recording.QUESTION_IMPORTANCE
        if is_statement and wording.is_backed(claim, memory.text, _BACKED_SHARE):
            await managing.set_flag(deps, scope, memory.id, "pinned", True)
            return "Remembered."
    raise ToolError("Only the user's own words are remembered. Ask them to say it themselves.")


@tool_with_deps(group="memory", status="Recalling")
async def recall(deps: MemoryDeps, ctx: ToolContext, query: str) -> ToolOutput:
    """Search what the user has told you before."""
    found = await recall_memories(
        deps,
        ctx.caller.scope,
        query,
        token_budget=_RECALL_TOKENS,
        timezone=ctx.caller.timezone,
    )
    return ToolOutput("\n".join(f"{m.date}: {m.text}" for m in found) or "Nothing found.", found)


@tool_with_deps(group="memory", side_effects=True, timeout_seconds=60, status="Forgetting")
async def forget(
    deps: MemoryDeps,
    ctx: ToolContext,
    about: Annotated[str, "what, in the user's words; 'that' for the last thing"],
) -> str:
    """Erase for good something that the user asks you to forget."""
    asked = ctx.message.text
    if ctx.message.scheduled or not _ASKS_TO_FORGET.search(asked):
        raise ToolError("The user has not asked for that. They can use the `forget` command.")
    record = await deps.db.call(turns.get, ctx.turn_id)
    asked_at = record.created_at if record else None
    for request in _readings(asked, about):
        forgotten = await forgetting.forget(deps, ctx.caller.scope, request, asked_at)
        if forgotten.found_memories:
            break
    outcome = forgetting.told(forgotten, ctx.caller.scope)
    await forgetting.erase_request(deps, ctx.message, outcome)
    return f"{outcome} Do not repeat what it was."


def _readings(asked: str, about: str) -> list[str]:
    """What to try in turn. The person's own words come before the model's rewording."""
    if own := wording.what_to_forget(asked):
        return [own, about] if terms(about) and about != own else [own]
    is_theirs = not terms(about) or not set(terms(about)).isdisjoint(terms(asked))
    return [about if is_theirs else asked]
