"""`corvid memory`: one person's memories."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.markdown import Markdown
from rich.progress import Progress

from bots.cli import people
from bots.cli.common import Json, console, emit, errors, inputs, run_with_services
from core.app.services import Services
from core.text.jsonl import read_jsonl

if TYPE_CHECKING:
    from core.memory.recall import Found
    from core.store.memories import Memory

app = typer.Typer(no_args_is_help=True)

User = Annotated[str, typer.Option("--user", help="Whose memories: a terminal user's name.")]
Number = Annotated[str, typer.Argument(help="Its number in `corvid memory list`.")]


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
                services,
                caller.identity,
                messages,
                lambda done: bar.update(task, completed=done),
                extract=not no_model,
            )

    report = run_with_services(run)
    if report.repeated:
        errors.print(f"Lines left out because a later line has the same id: {report.repeated}.")
    if report.unread:
        errors.print("`corvid run` will extract their facts, or `corvid jobs run extract` now.")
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
                _show(results, user)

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


def _show(results: list[dict[str, Any]], user: str) -> None:
    for result in results:
        speaker = f"{result['speaker']}: " if result["speaker"] else ""
        status = " (no longer true)" if result["superseded"] else ""
        console.print(
            f"{result['score']:5.1f}  {result['at'][:10]}  [{result['id']}] "
            f"{speaker}{result['text']}{status}",
            style=None if result["relevant"] else "dim",
        )
    if not results:
        console.print(f"No memories found for the terminal user {user}.")


def _in_chat(user: str, name: str, argument: str, as_json: bool, yes: bool = False) -> None:
    """Run a chat command as the terminal user, so that both behave alike."""
    from core.chat.commands.running import all_commands
    from core.chat.intake.queueing import cleaned
    from core.memory import consent
    from core.memory.commands import ERASE_ACTION
    from core.plugin.feature import Call
    from core.types.messages import Message

    async def run(services: Services) -> str:
        message = cleaned(services, Message.direct(argument, user))
        handler = all_commands(services)[name].run
        call = Call(await services.directory.caller_of(message), message, message.text)
        reply = await handler(call) if handler else None
        if reply and any(button.action == ERASE_ACTION for button in reply.buttons):
            return "To erase everything, use `corvid memory erase`."
        if reply and any(button.action == consent.ACTION for button in reply.buttons):
            errors.print(Markdown(reply.text.rpartition("\n\n")[0]))
            agreed = yes or typer.confirm("Erase all of these?", err=True)
            return await consent.confirm(services, call.caller, "all" if agreed else "none")
        return reply.text if reply else ""

    text = run_with_services(run)
    emit({"response": text}) if as_json else console.print(Markdown(text))


@app.command("list")
def list_(user: User = "cli", as_json: Json = False) -> None:
    """List what Corvid knows, with when and where it learned it."""
    from core.memory import managing

    async def run(services: Services) -> "list[Memory]":
        return await managing.known(services, (await services.directory.local(user)).scope)

    known = run_with_services(run)
    for memory in known:
        learned = managing.where_learned(memory)
        if as_json:
            fields = {"id", "kind", "text", "at", "pinned", "shared"}
            emit(memory.model_dump(mode="json", include=fields) | {"learned": learned})
        else:
            pinned = ", pinned" * memory.pinned
            console.print(f"#{memory.id}  {memory.text}  ({memory.at:%Y-%m-%d} {learned}{pinned})")
    if not (known or as_json):
        console.print(f"The terminal user {user} has no memories.")


@app.command()
def remember(text: str, user: User = "cli", as_json: Json = False) -> None:
    """Keep something for good."""
    _in_chat(user, "remember", text, as_json)


@app.command()
def forget(
    what: Annotated[str, typer.Argument(help="Words that describe it, or its number.")],
    user: User = "cli",
    yes: people.Yes = False,
    as_json: Json = False,
) -> None:
    """Erase one thing. If more would go with it, that is listed first."""
    _in_chat(user, "forget", what, as_json, yes)


@app.command()
def correct(number: Number, text: str, user: User = "cli", as_json: Json = False) -> None:
    """Replace a memory with the right words."""
    _in_chat(user, "memory", f"correct {number} {text}", as_json)


@app.command()
def pin(number: Number, user: User = "cli", as_json: Json = False) -> None:
    """Keep a memory from ever being pruned."""
    _in_chat(user, "memory", f"pin {number}", as_json)


@app.command()
def unpin(number: Number, user: User = "cli", as_json: Json = False) -> None:
    """Let a memory be pruned again."""
    _in_chat(user, "memory", f"unpin {number}", as_json)


@app.command()
def pause(user: User = "cli", as_json: Json = False) -> None:
    """Stop learning and recalling."""
    _in_chat(user, "memory", "pause", as_json)


@app.command()
def resume(user: User = "cli", as_json: Json = False) -> None:
    """Learn and recall again."""
    _in_chat(user, "memory", "resume", as_json)


@app.command()
def restore(user: User = "cli", as_json: Json = False) -> None:
    """Bring back what was pruned in the last 30 days."""
    _in_chat(user, "memory", "restore", as_json)


@app.command()
def export(user: User = "cli", output: people.Output = None, as_json: Json = False) -> None:
    """Print all that Corvid holds about the user, as JSON."""
    people.export(f"terminal:{user}", output, as_json)


@app.command()
def erase(user: User = "cli", yes: people.Yes = False, as_json: Json = False) -> None:
    """Erase all that Corvid holds about the user."""
    people.erase(f"terminal:{user}", yes, as_json)
