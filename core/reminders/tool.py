"""The model's way to reminders."""

import asyncio
import re
from typing import Annotated, Literal
from uuid import uuid4
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator

from core.plugin.tool import tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.plugin.tool_limits import check_length
from core.reminders.deps import ReminderDeps
from core.reminders.managing import MAX_CHARACTERS, TOOL_NAME, OwnReminders, may_use
from core.reminders.timing import read_timing
from core.text.words import terms
from core.types.messages import Place
from core.web.urls import addresses_in, supplied_form

_BY_DM = re.compile(r"(?i)\b(?:dm me|(?:by|in a) dm)\b")
_SPEAKS_OF_LATER = re.compile(
    r"(?i)\b(?:remind|schedul|cancel|every\b|each\b|daily|weekly|tomorrow|(?:at|in) \d)"
)
_SYNONYMS = {"add": "set", "create": "set", "show": "list", "delete": "cancel", "remove": "cancel"}


def _action(written: object) -> str:
    name = str(written).strip().lower()
    return _SYNONYMS.get(name, name)


@tool_with_deps(
    name=TOOL_NAME,
    side_effects=True,
    is_asked_for=_SPEAKS_OF_LATER.search,
    status="Checking reminders",
)
async def reminders(
    deps: ReminderDeps,
    ctx: ToolContext,
    action: Annotated[Literal["set", "list", "cancel"], BeforeValidator(_action)] = "set",
    when: Annotated[str, 'In English, as said: "tomorrow at 9am", "every weekday at 8am"'] = "",
    text: Annotated[str, "What to remind of. To cancel: its number or words"] = "",
    run: Annotated[bool, "True if text is a task for you to do then, such as a search"] = False,
    dm: Annotated[bool, "True to deliver it by DM, and not here"] = False,
) -> ToolOutput:
    """Set, list or cancel the user's reminders and scheduled tasks."""
    own = OwnReminders(deps, ctx.caller, ctx.message)
    if action == "list" or (action == "set" and not when and not text):
        return ToolOutput(await own.listing(), await own.as_sources())
    if ctx.message.scheduled:
        raise ToolError("A scheduled task can't set or cancel reminders. Do the task itself now.")
    if action == "cancel":
        sources = await own.as_sources()
        return ToolOutput(await own.cancel(text), sources)
    return ToolOutput(await _set(ctx, own, when.strip(), text.strip(), run, dm))


async def _set(
    ctx: ToolContext, own: OwnReminders, when: str, text: str, is_prompt: bool, dm: bool
) -> str:
    check_length("text", text, MAX_CHARACTERS)
    if not when:
        raise ToolError("Nothing was set. Ask the user when the reminder should come.")
    # A scheduled prompt counts as the person's own words, so its URLs become readable.
    supplied = [*ctx.known_urls, ctx.message.text]
    if is_prompt and not all(supplied_form(url, supplied) for url in addresses_in(text)):
        raise ToolError("A task can hold only web addresses that the user or a tool result gave.")
    now, zone = ctx.clock.now(), ZoneInfo(ctx.caller.timezone)
    timing = await asyncio.to_thread(read_timing, when, now, zone)
    # Words that the person didn't just say may come from a memory, and must be forgotten with it.
    is_quoted = set(terms(text)) <= set(terms(ctx.message.text))
    place = ctx.caller.place
    if place.kind != "dm" and (dm or _BY_DM.search(ctx.message.text)):
        place = Place(platform=place.platform, space=place.space)
        if not may_use(own.deps, ctx.caller, place):
            raise ToolError("An admin has turned off reminders by DM.")
    reminder = await own.add(
        timing,
        text,
        is_prompt=is_prompt,
        place=place,
        key=f"{ctx.message.ref}:{ctx.call_key or uuid4().hex}",
        worded_by=[] if is_quoted or not ctx.turn_id else [f"turn:{ctx.turn_id}"],
    )
    return own.confirmation(reminder)
