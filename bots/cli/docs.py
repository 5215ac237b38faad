"""`corvid docs`: the documents that the whole team can ask about."""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from bots.cli import exports
from bots.cli.common import Json, console, emit, errors, inputs, run_with_services
from bots.cli.people import Yes
from bots.cli.platforms import document_readers
from bots.cli.reindex import finish_embedding
from core.app.services import Services
from core.base.errors import CorvidError
from core.knowledge import report as reports
from core.knowledge.file_intake import is_outdated
from core.knowledge.library import Library
from core.store.documents import Document
from core.types.audience import TEAM
from core.types.events import Evidence
from core.work.erasure import Preview

app = typer.Typer(help="Add, list, search and remove the team's documents.")

_SHOWN_FIELDS = {"id", "source", "collection", "chunk_count", "updated_at", "reader", "unread"}


@app.command()
def add(
    paths: Annotated[list[str], typer.Argument(help="Files, folders, URLs or Slack exports.")],
    collection: Annotated[
        str | None, typer.Option("--set", help="The document set to put them in.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Add documents. A URL brings the pages under it; folders and sites are synced daily."""
    chats = exports.exports_among(paths)

    async def run(services: Services, progress: reports.Progress) -> reports.Report:
        if chats and collection:
            raise CorvidError("An export joins no set. List its channels' ids in `documents`.")
        others = [path for path in paths if path not in chats]
        report = await Library(services).add(others, collection, progress)
        for path in chats:
            await exports.add_export(services, Path(path), report, progress)
        return report

    _import(run, as_json)
    (errors if as_json else console).print(run_with_services(document_readers), soft_wrap=True)


@app.command()
def sync(as_json: Json = False) -> None:
    """Read every folder and site again now, and the files that an older version read."""
    _import(lambda services, progress: Library(services).sync(progress), as_json)


@app.command("list")
def list_documents(as_json: Json = False) -> None:
    """List the team's documents, and the folders and sites that are synced."""

    async def run(services: Services) -> None:
        library = Library(services)
        found = await library.documents([TEAM])
        remarks = await library.remarks(found)
        if as_json:
            for one in found:
                shown = one.model_dump(mode="json", include=_SHOWN_FIELDS)
                emit(shown | {"outdated": is_outdated(one), "remark": remarks[one.id]})
            return
        console.print(_table(found) if found else "No documents yet. Use `corvid docs add`.")
        for one in found:
            if remarks[one.id]:
                console.print(f"#{one.id} {one.source}: {remarks[one.id]}.", soft_wrap=True)
        for name, channels in (await exports.imported(services)).items():
            console.print(f"Slack export, {channels:,} channels: {name}", soft_wrap=True)
        for origin in await library.origins():
            when = f"last at {origin.synced_at:%Y-%m-%d %H:%M} UTC" if origin.synced_at else "due"
            line = f"Synced daily, {when}: {origin.location}"
            console.print(f"{line}\n  {origin.problem}" if origin.problem else line, soft_wrap=True)

    run_with_services(run)


@app.command()
def remove(
    names: Annotated[list[str], typer.Argument(help="Numbers, names, paths, folders or sites.")],
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Remove documents, and erase their words from stored replies and traces."""

    def review(more: Preview) -> None:
        if more.in_words():
            errors.print(more.in_words(), soft_wrap=True)
        if more.others and not yes and sys.stdin.isatty():
            typer.confirm("Go ahead?", abort=True, err=True)

    async def run(services: Services) -> None:
        from core.history.importing import remove_export

        imported = await exports.imported(services)
        chats = [name for name in names if Path(name).name in imported]
        others = [name for name in names if name not in chats]
        found = await Library(services).remove_named(*others, review=review) if others else []
        for name in chats:
            await remove_export(services, Path(name).name)
        removed = [*(one.source for one in found), *chats]
        if as_json:
            emit({"removed": len(removed)})
        else:
            what = removed[0] if len(removed) == 1 else f"{len(removed)} documents"
            console.print(f"Removed {what}.", soft_wrap=True)

    run_with_services(run)


@app.command()
def search(
    text: Annotated[str, typer.Argument(help="What to look for, or - to read one query a line.")],
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The most results.")] = 5,
    as_json: Json = False,
) -> None:
    """Show the passages that best match a query."""
    from core.knowledge.search import search as find

    async def run(services: Services) -> None:
        services.index.embeds_on_demand = True
        scope = (await services.directory.local()).scope
        for query in inputs(text):
            found = await find(services, scope, query, limit=limit, strict=False)
            if chat := await exports.search_chat(services, query, limit):
                found = sorted([*found, *chat], key=lambda one: -(one.score or 0))[:limit]
            if as_json:
                shown = {"source", "page", "title", "text", "score"}
                said = shown | {"author", "date", "link"}
                rows = [one.model_dump(include=said if one.author else shown) for one in found]
                emit({"results": rows})
            else:
                _print_results(found)

    run_with_services(run)


def _import(
    action: Callable[[Services, reports.Progress], Awaitable[reports.Report]], as_json: bool
) -> None:
    """Fails only if something failed and nothing succeeded."""
    name = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), name)
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def show(label: str, done: float, total: int) -> None:
            bar.update(task, description=label[-40:], completed=done, total=total)

        report = run_with_services(lambda services: action(services, show))
    for line in report.failed + report.notes:
        errors.print(line, soft_wrap=True)
    if as_json:
        emit(_as_json(report))
    else:
        console.print(report.summary())
    if report.failed and not (report.added or report.replaced or report.unchanged):
        raise typer.Exit(1)
    run_with_services(finish_embedding)


def _as_json(report: reports.Report) -> dict[str, object]:
    return {
        "added": len(report.added) + len(report.replaced),
        "skipped": len(report.unchanged) + len(report.failed),
        "replaced": len(report.replaced),
        "unchanged": len(report.unchanged),
        "removed": len(report.removed),
        "ignored": len(report.ignored),
        "errors": report.failed,
        "warnings": report.notes,
    }


def _table(found: list[Document]) -> Table:
    table = Table("#", Column("Document", overflow="fold"), "Set", "Chunks", "Updated", box=None)
    for one in found:
        cells = (one.id, one.source, one.collection, one.chunk_count, one.updated_at.date())
        table.add_row(*map(str, cells))
    return table


def _print_results(found: list[Evidence]) -> None:
    if not found:
        console.print("Nothing found.")
    for one in found:
        where = f", page {one.page}" if one.page else f", {one.title}" if one.title else ""
        console.print(f"{one.source}{where} ({one.score:.2f})", style="bold", soft_wrap=True)
        console.print(f"{one.text}\n")
