"""The model's memory tools. Code checks that the person asked, so no web page can use them."""

import asyncio
import re
from typing import Annotated

from core.memory import consent, forgetting, managing, recording, wording
from core.memory.deps import MemoryDeps
from core.memory.recall import recall as recall_memories
from core.plugin.tool import tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.store import memories, turns
from core.text.words import terms

_RECENT_MESSAGES = 5
_BACKED_SHARE = 0.5
_REMEMBERED = "Remembered, for this person only."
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
        return _REMEMBERED
    said = await asyncio.to_thread(
        deps.db.run, memories.current, scope.identity, scope.audience, "message"
    )
    for memory in reversed(said[-_RECENT_MESSAGES:]):
        is_statement = memory.importance > recording.QUESTION_IMPORTANCE
        if is_statement and wording.is_backed(claim, memory.text, _BACKED_SHARE):
            await managing.set_flag(deps, scope, memory.id, "pinned", True)
            return _REMEMBERED
    raise ToolError("Only the user's own words are remembered. Ask them to say it themselves.")


@tool_with_deps(group="memory", status="Recalling")
async def recall(deps: MemoryDeps, ctx: ToolContext, query: str) -> ToolOutput:
    """Search what the user has told you before."""
    found = await recall_memories(
        deps, ctx.caller.scope, query, token_budget=ctx.search_room, timezone=ctx.caller.timezone
    )
    return ToolOutput("\n".join(f"{m.date}: {m.text}" for m in found) or "Nothing found.", found)


@tool_with_deps(group="memory", side_effects=True, timeout_seconds=60, status="Forgetting")
async def forget(
    deps: MemoryDeps,
    ctx: ToolContext,
    about: Annotated[str, "what, in the user's words; 'that' for the last thing"],
) -> str:
    """Show the user what you would forget at their request, for them to confirm."""
    asked = ctx.message.text
    if ctx.message.scheduled or not wording.asks_to_forget(asked):
        raise ToolError("The user has not asked for that. They can use the `forget` command.")
    record = await deps.db.call(turns.get, ctx.turn_id)
    asked_at = record.created_at if record else deps.clock.now()
    for request in _readings(asked, about):
        if (found := await forgetting.find(deps, ctx.caller.scope, request, asked_at)).named:
            await consent.ask(deps, ctx.caller, ctx.message, found)
            break
    if found.named or not ctx.caller.scope.private:  # a channel is not told whether it was known
        return "Nothing is erased yet. They are shown what matches, and asked to confirm it."
    return "Nothing matches, so nothing is erased. The `memory` command lists what is known."


def _readings(asked: str, about: str) -> list[str]:
    """What to try in turn. The person's own words come before the model's rewording."""
    if own := wording.what_to_forget(asked):
        return [own, about] if terms(about) and about != own else [own]
    is_theirs = not terms(about) or not set(terms(about)).isdisjoint(terms(asked))
    return [about if is_theirs else asked]
