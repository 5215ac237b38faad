"""`corvid research`."""

from pathlib import Path
from typing import Annotated

import typer

from bots.cli.chat import User, open_terminal
from bots.cli.common import Json, emit, errors, run_with_services
from core.app.services import Services
from core.base.errors import CorvidError


def research(
    topic: str,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also save the report in this file.")
    ] = None,
    user: User = "cli",
    as_json: Json = False,
) -> None:
    """Research a topic in the documents and on the web. Exits with 1 if there is no report."""
    from core.types.turn import TurnOptions

    if not topic.strip():
        raise CorvidError("The topic is empty.")
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise CorvidError(f"The report can't be saved as {output}: name a file in a real folder.")

    async def main(services: Services) -> str | None:
        async with open_terminal(services, user) as terminal:
            answer = await terminal.ask(topic, TurnOptions(mode="research"))
        emit(answer) if as_json else terminal.show(answer)
        return answer.report

    if not (report := run_with_services(main)):
        raise typer.Exit(1)
    if output:
        try:
            output.write_text(report, encoding="utf-8")
        except OSError as error:
            raise CorvidError(f"The report was not saved as {output}: {error.strerror}.") from None
        errors.print(f"Saved as {output}.", style="dim")
