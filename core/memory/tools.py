"""The model's memory tools. Code checks that the person asked, so no web page can use them."""

import asyncio
import re
from typing import Annotated

from core.memory import forgetting, listening, managing, wording
from core.memory.recall import recall as recall_memories
from core.search.words import terms
from core.store import memories, turns
from core.tools.base import ToolContext, ToolError, ToolOutput
from core.tools.definition import tool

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


@tool(group="memory", side_effects=True, status="Remembering")
async def remember(ctx: ToolContext, fact: Annotated[str, "in the user's own words"]) -> str:
    """Keep for good something that the user has said and asked you to remember."""
    services, scope, claim = ctx.services, ctx.caller.scope, _THIRD_PERSON.sub("", fact)
    if ctx.message.scheduled:
        raise ToolError("A scheduled task cannot add memories.")
    if wording.is_backed(claim, ctx.message.text, _BACKED_SHARE):
        await managing.remember(services, ctx.caller, ctx.message, ctx.message.text)
        return "Remembered."
    said = await asyncio.to_thread(
        services.db.run, memories.current, scope.identity, scope.audience, "message"
    )
    for memory in reversed(said[-_RECENT_MESSAGES:]):
        is_statement = memory.importance > listening.QUESTION_IMPORTANCE
        if is_statement and wording.is_backed(claim, memory.text, _BACKED_SHARE):
            await managing.set_flag(services, scope, memory.id, "pinned", True)
            return "Remembered."
    raise ToolError("Only the user's own words are remembered. Ask them to say it themselves.")


@tool(group="memory", status="Recalling")
async def recall(ctx: ToolContext, query: str) -> ToolOutput:
    """Search what the user has told you before."""
    found = await recall_memories(
        ctx.services,
        ctx.caller.scope,
        query,
        token_budget=_RECALL_TOKENS,
        timezone=ctx.caller.timezone,
    )
    return ToolOutput("\n".join(f"{m.date}: {m.text}" for m in found) or "Nothing found.", found)


@tool(group="memory", side_effects=True, timeout_seconds=60, status="Forgetting")
async def forget(
    ctx: ToolContext, about: Annotated[str, "what, in the user's words; 'that' for the last thing"]
) -> str:
    """Erase for good something that the user asks you to forget."""
    asked = ctx.message.text
    if ctx.message.scheduled or not _ASKS_TO_FORGET.search(asked):
        raise ToolError("The user has not asked for that. They can use the `forget` command.")
    record = await ctx.services.db.call(turns.get, ctx.turn_id)
    asked_at = record.created_at if record else None
    for request in _readings(asked, about):
        forgotten = await forgetting.forget(ctx.services, ctx.caller.scope, request, asked_at)
        if forgotten.found_memories:
            break
    outcome = forgetting.told(forgotten, ctx.caller.scope)
    await forgetting.erase_request(ctx.services, ctx.message, outcome)
    return f"{outcome} Do not repeat what it was."


def _readings(asked: str, about: str) -> list[str]:
    """What to try in turn. The person's own words come before the model's rewording."""
    if own := wording.what_to_forget(asked):
        return [own, about] if terms(about) and about != own else [own]
    is_theirs = not terms(about) or not set(terms(about)).isdisjoint(terms(asked))
    return [about if is_theirs else asked]
