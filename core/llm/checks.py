"""Tries a role's model with real calls. The fallback never stands in, as it would hide a fault."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from pydantic import BaseModel

from core.llm.models import Models
from core.llm.schemas import json_objects
from core.types.llm import ChatMessage, ModelUnavailable, Request, Role, TextChunk, ToolSpec

Outcome = tuple[bool, str]
Trial = Callable[[Models, Role], Awaitable[Outcome]]

CHECK_SECONDS = 180.0
_NO_CALL = "it was offered a tool, and answered without calling it"
_LOCKER = ToolSpec(
    name="open_locker",
    description="Tell what is inside a locker.",
    parameters={
        "type": "object",
        "properties": {"number": {"type": "integer"}},
        "required": ["number"],
    },
)


class Locker(BaseModel):
    number: int
    contents: str


async def check_role(models: Models, role: Role) -> tuple[str, bool, str]:
    """The model's name, whether it works, and the detail or the fix. Costs a few hundred tokens.

    The embedded model is not started for it, since that can mean a download of gigabytes.
    """
    name, ok, access = await models.check_access(role)
    if not ok or models.profile(role).provider == "embedded":
        return name, ok, access
    ok, detail = await attempt(try_tool if gets_tools(models, role) else try_stream, models, role)
    # Whether to call is the model's choice. A refusal is what would fail every turn.
    return (name, True, f"{access}; {detail}") if ok or detail == _NO_CALL else (name, ok, detail)


def gets_tools(models: Models, role: Role) -> bool:
    return models.roles_sharing(role) not in (["vision"], ["reflection"])


async def attempt(
    trial: Trial, models: Models, role: Role, seconds: float | None = CHECK_SECONDS
) -> Outcome:
    try:
        async with asyncio.timeout(seconds):
            return await trial(models, role)
    except ModelUnavailable as error:
        return False, f"{error} {error.detail}".strip()
    except TimeoutError:
        return False, f"It had not finished after {seconds:.0f} s."


async def try_stream(models: Models, role: Role) -> Outcome:
    request = _request("Count from one to ten, in words.", role)
    *chunks, completion = [item async for item in models.stream(request)]
    if isinstance(completion, TextChunk) or not completion.message.content.strip():
        return False, "The reply was empty."
    return True, f"streamed {len(chunks)} pieces" if len(chunks) > 1 else "answered in one piece"


async def try_tool(models: Models, role: Role) -> Outcome:
    """The result goes back too, which is where providers miss their own fields."""
    request = replace(_request("What is in locker 17? Use the tool.", role), tools=[_LOCKER])
    message = (await models.complete(request)).message
    if not message.tool_calls:
        return False, _NO_CALL
    results = [
        ChatMessage(role="tool", content="An umbrella.", tool_call_id=call.id)
        for call in message.tool_calls
    ]
    await models.complete(replace(request, messages=[*request.messages, message, *results]))
    call = message.tool_calls[0]
    if call.name != _LOCKER.name or "number" not in next(json_objects(call.arguments), {}):
        return False, "Its tool call had the wrong name or arguments."
    return True, "called a tool and took its result"


async def try_schema(models: Models, role: Role) -> Outcome:
    await models.structured(_request("As JSON: locker 17 holds an umbrella.", role), Locker)
    return True, "filled a JSON schema"


def _request(text: str, role: Role) -> Request:
    return Request([ChatMessage(role="user", content=text)], "check", role, may_fall_back=False)
