"""What the subcommands share."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

import typer
import uvloop
from pydantic import BaseModel
from rich.console import Console

from bots.stdin import read_line
from core.app.services import Services
from core.settings import load_settings
from core.settings.logs import configure_logging

Result = TypeVar("Result")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]

# Markup and emoji codes are off, so that people's text is printed as it is.
console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)


def emit(value: BaseModel | Mapping[str, Any]) -> None:
    """Print one line of `--json` output."""
    fields = value.model_dump(mode="json") if isinstance(value, BaseModel) else value
    print(json.dumps(fields, default=str), flush=True)


def say(text: str) -> None:
    """Print without wrapping, since a wrapped path or link could not be pasted."""
    console.print(text, soft_wrap=True)


def inputs(text: str) -> Iterator[str]:
    """The text itself, or for `-` each line of standard input as it arrives."""
    return iter(read_line, None) if text == "-" else iter([text])


def run_with_services(
    action: Callable[[Services], Awaitable[Result]],
    overrides: Mapping[str, Any] | None = None,
    quiet: bool = True,
) -> Result:
    services = Services(load_settings(overrides))
    configure_logging(services.settings, quiet, services.redact)

    async def main() -> Result:
        try:
            await services.load_stored_settings()
            return await action(services)
        finally:
            await services.aclose()

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        return runner.run(main())
