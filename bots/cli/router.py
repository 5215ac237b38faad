"""`corvid route`, and `corvid router export|train`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bots.cli.common import Json, console, emit, errors, inputs, run_with_services, say
from core.app.services import Services
from core.base.errors import CorvidError
from core.plugin.tool import Tool
from core.types.events import Route

app = typer.Typer(help="Export the router's training data, or refit it.")

_MCP_WAIT_SECONDS = 30

Reveal = Annotated[
    bool, typer.Option("--reveal", help="Include DMs and private channels. This is audited.")
]


def route(
    text: Annotated[str, typer.Argument(help="A message, or - for one a line on standard input.")],
    after: Annotated[str, typer.Option(help="The message before it, for a follow-up.")] = "",
    as_json: Json = False,
) -> None:
    """Show what the router decides for a message, and which tools it would offer."""

    async def run(services: Services) -> None:
        tools = await _all_tools(services)
        for message in inputs(text):
            (vector,) = await services.embedder.embed([message])
            decided = await services.router.route(message, vector, tools, previous_text=after)
            if as_json:
                emit(decided)
            else:
                say(_describe(decided))

    run_with_services(run)


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="In place of standard output.")] = None,
    reveal: Reveal = False,
    as_json: Json = False,
) -> None:
    """Write traces and admins' corrections as chat-format fine-tuning data."""
    from core.agent.router.training import lessons

    async def run(services: Services) -> list[dict[str, object]]:
        tools = [tool.name for tool in await _all_tools(services)]
        return [lesson.as_chat(tools) for lesson in await lessons(services, reveal)]

    rows = run_with_services(run)
    if file is None:
        for row in rows:
            emit(row)
    else:
        try:
            file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        except OSError as error:
            raise CorvidError(f"Cannot write {file}: {error.strerror}.") from error
        if as_json:
            emit({"exported": len(rows)})
    left_out = "" if reveal else " DMs and private channels are left out without --reveal."
    errors.print(f"Examples exported: {len(rows)}.{left_out}")


@app.command()
def train(reveal: Reveal = False, as_json: Json = False) -> None:
    """Refit the built-in router on its examples, traces and admins' corrections."""
    from core.agent.router import training

    async def run(services: Services) -> list[training.Lesson]:
        taught = await training.lessons(services, reveal)
        await training.train(services, taught)
        return taught

    taught = run_with_services(run)
    corrections = sum(lesson.corrected for lesson in taught)
    traces = len(taught) - corrections
    if as_json:
        emit({"traces": traces, "corrections": corrections})
    else:
        console.print(f"Refitted the router. Traces: {traces}, corrections: {corrections}.")


async def _all_tools(services: Services) -> list[Tool]:
    if not services.settings.mcp:
        return services.tools.all()

    async with services.mcp_servers(wait_seconds=_MCP_WAIT_SECONDS):
        return services.tools.all()


def _describe(decided: Route) -> str:
    notes = [f"confidence {decided.confidence:.2f}"]
    if decided.several_parts:
        notes.append("several parts")
    if not decided.sure:
        notes.append("left to the model")
    return f"{decided.decision}: {', '.join(decided.tools) or 'no tools'} ({', '.join(notes)})"
