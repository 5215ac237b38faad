"""`corvid memory`: one person's memories."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.progress import Progress

from bots.cli.common import Json, console, emit, errors, inputs, run_with_services
from core.jsonl import read_jsonl
from core.services import Services

if TYPE_CHECKING:
    from core.memory.recall import Found

app = typer.Typer(no_args_is_help=True)

User = Annotated[str, typer.Option("--user", help="Whose memories: a terminal user's name.")]


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="JSON Lines of {id, text, speaker?, at?}.")],
    user: User = "cli",
    no_model: Annotated[bool, typer.Option("--no-model", help="Extract no facts.")] = False,
    as_json: Json = False,
) -> None:
    """Import a chat history. A message whose id is known already replaces the stored one."""
    from core.memory.importing import ImportedMessage, ImportReport, import_messages

    messages = read_jsonl(file, ImportedMessage)

    async def run(services: Services) -> ImportReport:
        caller = await services.directory.local(user)
        with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
            task = bar.add_task("Importing", total=len(messages))
            return await import_messages(
                services, caller.identity, messages, lambda done: bar.update(task, completed=done)
            )

    report = run_with_services(run)
    if report.repeated:
        errors.print(f"Lines left out because a later line has the same id: {report.repeated}.")
    counts = {
        "imported": len(report.ids),
        "replaced": report.replaced,
        "unchanged": report.unchanged,
    }
    if as_json:
        emit(counts)
    else:
        console.print(
            "Imported: {imported} (replaced: {replaced}). Unchanged: {unchanged}.".format(**counts)
        )


@app.command()
def search(
    text: Annotated[str, typer.Argument(help="What to look for, or - for one query a line.")],
    user: User = "cli",
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many results.")] = 10,
    as_json: Json = False,
) -> None:
    """Search a person's memories, best first."""
    from core.memory import recall

    async def run(services: Services) -> None:
        caller = await services.directory.local(user)
        if warning := await services.index.outdated():
            errors.print(warning)
        for query in inputs(text):
            found = await recall.search(services, caller.scope, query, limit)
            results = [_result(item) for item in found]
            if as_json:
                emit({"results": results})
            else:
                _show(results)

    run_with_services(run)


def _result(found: "Found") -> dict[str, Any]:
    memory = found.memory
    return {
        "id": memory.external_id or memory.ref,
        "text": memory.text,
        "score": round(found.score, 3),
        "kind": memory.kind,
        "speaker": memory.speaker or None,
        "at": memory.at.isoformat(),
        "relevant": found.is_relevant,
        "superseded": found.is_superseded,
    }


def _show(results: list[dict[str, Any]]) -> None:
    for result in results:
        speaker = f"{result['speaker']}: " if result["speaker"] else ""
        status = " (no longer true)" if result["superseded"] else ""
        console.print(
            f"{result['score']:5.1f}  {result['at'][:10]}  [{result['id']}] "
            f"{speaker}{result['text']}{status}",
            style=None if result["relevant"] else "dim",
        )
    if not results:
        console.print("No memories found.")
