"""`corvid doctor`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer
from rich.text import Text

from bots.cli import platforms
from bots.cli.common import Json, console, emit, errors, run_with_services, say
from bots.connector import Finding
from core.app.services import Services
from core.base.errors import CorvidError
from core.history.status import DISCORD_TERMS, channel_states
from core.llm.checks import check_role
from core.types.messages import CHAT_PLATFORMS
from core.web import binding

Live = Annotated[
    str | None,
    typer.Option(
        metavar="CHANNEL",
        help="Post, edit, upload and clean up in this channel (its id, link or name), try each "
        "model, and print a table that is safe to share.",
    ),
]


def doctor(live: Live = None, as_json: Json = False) -> None:
    """Check models, tokens, database and index. Exits with 1 if anything needs mending."""

    async def main(services: Services) -> bool:
        all_well = True
        async for name, ok, detail in _findings(services):
            all_well &= ok
            detail = services.redact(detail)
            if as_json:
                emit({"check": name, "ok": ok, "detail": detail})
            else:
                mark = ("ok  ", "green") if ok else ("FAIL", "red")
                console.print(Text.assemble(mark, f" {name}: {detail}"), soft_wrap=True)
        return all_well

    if not run_with_services(main if live is None else partial(_live, live, as_json)):
        raise typer.Exit(1)


async def _live(channel: str, as_json: bool, services: Services) -> bool:
    from bots.cli.live_check import live_rows, table

    if errors.is_terminal:
        errors.print("Trying the channel and the models. This takes about a minute.")
    rows = await live_rows(services, channel)
    if as_json:
        for row in rows:
            emit(asdict(row))
    else:
        say(table(rows))
    return all(row.ok for row in rows)


async def _findings(services: Services) -> AsyncIterator[Finding]:
    checks: dict[str, Callable[[Services], Awaitable[Sequence[Finding]]]] = {
        "settings": _settings,
        "database": _database,
        "index": lambda services: services.index.check(),
        "models": _models,
        **{name: partial(platforms.findings, name) for name in CHAT_PLATFORMS},
        "documents": _documents,
        "history": _history,
    }
    for name, check in checks.items():
        try:
            for finding in await check(services):
                yield finding
        except CorvidError as error:
            yield name, False, str(error)


async def _settings(services: Services) -> Sequence[Finding]:
    binding.check_api(services.settings)
    binding.check_dashboard(services.settings)
    return [("settings", True, "All are known and valid.")]


async def _database(services: Services) -> Sequence[Finding]:
    db = services.db
    if not db.is_sqlite:
        return [("database", True, "PostgreSQL answers.")]
    verdict = await db.call(lambda s: s.connection().exec_driver_sql("PRAGMA quick_check").scalar())
    if verdict != "ok":
        return [("database", False, "The file is damaged. Use `corvid restore` with a backup.")]
    return [("database", True, f"SQLite, at {db.engine.url.database}.")]


async def _models(services: Services) -> Sequence[Finding]:
    models = services.models
    return await asyncio.gather(*(check_role(models, role) for role in models.distinct_roles))


async def _history(services: Services) -> Sequence[Finding]:
    settings, channels = services.settings, await services.db.call(channel_states)
    if not (channels or settings.history.index_all):
        return [("history", True, "No channel is indexed. `admin history on` starts one.")]
    waiting = [f"#{one.place.name} is {one.state}" for one in channels if one.has_problem]
    counts = f"{sum(one.messages for one in channels):,} messages of {len(channels):,} channels."
    is_stale = any(one.has_problem and one.messages for one in channels)
    findings = [("history", not is_stale, " ".join([counts, *waiting]))]
    is_all = settings.history.index_all and settings.discord.token
    if is_all or any(one.place.platform == "discord" for one in channels):
        # Only the operator knows whether the disk, or PostgreSQL's, is encrypted.
        state = "" if settings.encryption_key and services.db.is_sqlite else "not "
        findings.append(("discord terms", True, f"{DISCORD_TERMS} Encryption is {state}on."))
    return findings


async def _documents(services: Services) -> Sequence[Finding]:
    return [("documents", True, await platforms.document_readers(services))]
