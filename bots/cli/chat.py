"""`corvid ask` and `corvid chat`."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from bots.cli.common import Json, console, emit, errors, run_with_services
from core.app.services import Services
from core.base.errors import CorvidError

if TYPE_CHECKING:
    from bots.terminal import Terminal

User = Annotated[str, typer.Option(help="Whose memories and conversation to use.")]


@asynccontextmanager
async def open_terminal(services: Services, user: str) -> AsyncIterator["Terminal"]:
    from bots.terminal import Terminal
    from core.app.assistant import Assistant

    services.index.embeds_on_demand = True
    async with Assistant(services).running(takes="own") as assistant:
        yield Terminal(assistant, user, console, errors)


def ask(text: str, user: User = "cli", as_json: Json = False) -> None:
    """Ask one question. Exits with 1 if it could not be answered."""
    if not text.strip():
        raise CorvidError("The question is empty.")

    async def main(services: Services) -> bool:
        async with open_terminal(services, user) as terminal:
            answer = await terminal.ask(text)
        emit(answer) if as_json else terminal.show(answer)
        return answer.error is None

    if not run_with_services(main):
        raise typer.Exit(1)


def chat(user: User = "cli", as_json: Json = False) -> None:
    """Talk to Corvid in the terminal. `/help` lists the commands, and Ctrl-D leaves."""
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  (gives `input` line editing)
        errors.print("Talking to Corvid. /help lists the commands, and Ctrl-D leaves.", style="dim")

    async def main(services: Services) -> None:
        async with open_terminal(services, user) as terminal:
            notices = asyncio.create_task(_show_notices(services, user, terminal, as_json))
            try:
                while (line := await terminal.read("you> ")) not in (None, "/exit", "/quit"):
                    if line and line.strip():
                        await _answer(terminal, line, as_json)
            finally:
                notices.cancel()

    run_with_services(main)


async def _answer(terminal: "Terminal", line: str, as_json: bool) -> None:
    from core.types.events import Answer

    try:
        answer = await terminal.ask(line)
    except CorvidError as error:
        answer = Answer(response=str(error), source="error", error=str(error))
    emit(answer) if as_json else terminal.show(answer)


async def _show_notices(services: Services, user: str, terminal: "Terminal", as_json: bool) -> None:
    """Show reminders as they fall due. With `--json` they wait for the next answer."""
    from core.store import posts

    while not as_json:
        for text in await services.db.call(posts.take_notices, f"terminal:{user}"):
            terminal.show_text(text)
        await asyncio.sleep(2)
