"""Slack exports, for `corvid docs`. The search loads only where needed, so a list is quick."""

import asyncio
import os
from collections import Counter
from pathlib import Path

from bots.cli.platforms import add_outlets
from core.app.services import Services
from core.knowledge.report import Progress, Report
from core.store import chat_index
from core.types.events import Evidence
from core.types.messages import Message

_ALL_THE_ROOM = 10**9
_EMBEDDED_AT_ONCE = 64  # the latest chunks, which is all of a small export


def exports_among(targets: list[str]) -> list[str]:
    """Slack's libraries load only for what might be one."""
    likely = [
        target
        for target in targets
        if target.lower().endswith(".zip") or os.path.isfile(f"{target}/channels.json")  # noqa: PTH113
    ]
    if not likely:
        return []
    from bots.slack.export import is_export

    return [target for target in likely if is_export(Path(target))]


async def imported(services: Services) -> Counter[str]:
    """How many channels came from each export, by its name."""
    return Counter(one.export for one in await services.db.call(chat_index.channels) if one.export)


async def add_export(
    services: Services, path: Path, report: Report | None = None, progress: Progress | None = None
) -> Report:
    from bots.slack import SlackOutlet
    from bots.slack.export import Export
    from core.history.importing import import_channels
    from core.search.reindex import embed_missing

    if not services.outlets:
        add_outlets(services)
    outlet, name = services.outlets.get("slack"), path.resolve().name
    me = await outlet.workspace.me() if isinstance(outlet, SlackOutlet) else None
    own_id, url = (me.user_id, me.url) if me else ("", "")
    with await asyncio.to_thread(Export, path, own_id, url) as export:
        channels = await asyncio.to_thread(export.channels)
        done = await import_channels(services, name, channels, progress or (lambda *_: None))
    await embed_missing(services, _EMBEDDED_AT_ONCE)
    report = report or Report()
    report.failed += export.problems
    report.notes += [f"Skipped: {why}." for why in done.skipped]
    if done.channels:
        report.count("added" if done.messages else "unchanged", name)
    report.notes.append(
        f"{name}: {done.messages:,} new messages in {done.channels:,} channels. They are found by "
        "keyword now, and by meaning once `corvid run` or `corvid reindex` has embedded them."
    )
    return report


async def search_chat(services: Services, query: str, limit: int) -> list[Evidence]:
    """What is the whole team's: an export's open channels, and the notes for everyone."""
    from core.history import retrieval, sources
    from core.history.rights import Rights

    message = Message.direct("", "cli")
    rights = Rights(services, await services.directory.caller_of(message), message)
    if not (among := await services.db.call(sources.candidates, rights)):
        return []
    if not services.outlets:  # to ask whether a channel has been closed since
        add_outlets(services)
    asked = retrieval.Query(query, limit, _ALL_THE_ROOM, strict=False)
    return await retrieval.search(rights, among.values(), asked)
