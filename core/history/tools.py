"""The model's ways into the team's chat."""

import asyncio
from dataclasses import replace
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from core.history import notes, places, retrieval, sources
from core.history.deps import HistoryDeps
from core.history.excerpts import excerpt, linked_excerpt
from core.history.retrieval import Query
from core.history.rights import Rights
from core.plugin.tool import tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.text.times.periods import Period, read_period
from core.text.words import terms

_MAX_OUTPUT = 400_000  # characters; the room for a result is the real bound
_RESULTS = 6
_BACKED_SHARE = 0.8
_NOTHING_FOUND = (
    "Nothing was found in the indexed chat that can be used here. Only channels where an admin "
    "used `admin history on` are indexed; read_chat reads any channel for a period."
)

Short = Annotated[str, Field(max_length=300)]
Channel = Annotated[Short, 'Such as "#eng"']
Since = Annotated[Short, 'In English, such as "Monday" or "2026-03-01 14:00"']


@tool_with_deps(
    group="documents",
    follows_scope=True,
    live=True,
    pages=True,
    timeout_seconds=90,
    max_output=_MAX_OUTPUT,
    status="Reading the chat",
)
async def read_chat(
    deps: HistoryDeps,
    ctx: ToolContext,
    channel: Channel = "",
    link: Annotated[Short, "To a thread or message"] = "",
    since: Since = "",
    until: Short = "",
) -> ToolOutput:
    """Read a Slack or Discord channel or thread, with replies: by default this one."""
    rights, period = Rights(deps, ctx.caller, ctx.message), await _period(ctx, since, until)
    period = Period(period.since or ctx.message.covers_from, period.until)
    if link:
        if not (located := await places.linked(rights, link)):
            raise ToolError("That is not a link to a message or channel of this team's chat.")
        found = await linked_excerpt(rights, *located, period, ctx.room)
    elif channel:
        found = await excerpt(rights, await places.named(rights, channel), period, ctx.room)
    elif ctx.message.place.kind == "dm":
        raise ToolError("Name a channel, such as #general.")
    elif not rights.is_among_sources(ctx.message.place):
        raise ToolError("This channel answers from its own documents alone. Use search_docs.")
    else:
        found = await excerpt(rights, await places.here(rights), period, ctx.room)
    return ToolOutput(
        "\n\n".join([*(one.text for one in found.passages), found.caveat]).strip(),
        found.passages,
        note=found.caveat,
    )


@tool_with_deps(
    group="documents",
    follows_scope=True,
    live=True,
    pages=True,
    max_output=_MAX_OUTPUT,
    status="Searching the chat",
)
async def search_chat(
    deps: HistoryDeps,
    ctx: ToolContext,
    query: Annotated[str, Field(min_length=1, max_length=2_000)],
    channel: Channel = "",
    since: Since = "",
    until: Short = "",
) -> ToolOutput:
    """Search the team's past chat and notes: decisions, answers, who knows about something."""
    rights, period = Rights(deps, ctx.caller, ctx.message), await _period(ctx, since, until)
    among = [
        source
        for source in (await deps.db.call(sources.candidates, rights)).values()
        if not channel or (source.place and places.is_called(source.place, channel))
    ]
    asked = Query(query, _RESULTS, ctx.room, period=period, without=[ctx.message.ref])
    found = await retrieval.search(rights, among, replace(asked, strict=False))
    texts = (f"{one.source}:\n{one.text}" for one in found)
    return ToolOutput("\n\n".join(texts) or _NOTHING_FOUND, found)


@tool_with_deps(
    side_effects=True, live=True, is_asked_for=notes.may_be_asked_for, status="Keeping a note"
)
async def team_note(
    deps: HistoryDeps, ctx: ToolContext, text: Annotated[str, "In the user's own words"]
) -> str:
    """Keep a note for everyone here, when the user asks you to remember something for all."""
    said, own = set(terms(text)), set(terms(ctx.message.text))
    if ctx.message.scheduled or not said or len(said & own) < _BACKED_SHARE * len(said):
        raise ToolError("Nothing was kept: a note holds only what the user has just said.")
    if ctx.caller.place.kind == "dm":
        raise ToolError("Nothing was kept. From a private chat, the `note` command does it.")
    return await notes.add(Rights(deps, ctx.caller, ctx.message), text)


async def _period(ctx: ToolContext, since: str, until: str) -> Period:
    now, zone = ctx.clock.now(), ZoneInfo(ctx.caller.timezone)
    return await asyncio.to_thread(read_period, since, until, now, zone)
