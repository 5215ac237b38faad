"""`corvid goal`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bots.cli.chat import User, open_terminal
from bots.cli.common import Json, emit, errors, run_with_services
from core.app.services import Services
from core.base.errors import CorvidError


def goal(
    text: Annotated[str, typer.Argument(metavar="GOAL")],
    enable_tools: Annotated[
        bool, typer.Option("--enable-tools", help="Let it read, write and run in the folder.")
    ] = False,
    folder: Annotated[
        Path, typer.Option(exists=True, file_okay=False, resolve_path=True, help="Where to work.")
    ] = Path(),
    max_iterations: Annotated[int, typer.Option(min=1, help="Model calls that may act.")] = 50,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Write and run in the folder without asking.")
    ] = False,
    user: User = "cli",
    as_json: Json = False,
) -> None:
    """Work towards a goal, such as making tests pass. Exits with 1 unless it was met."""
    from core.agent.planning.goals import GOAL
    from core.types.turn import TurnOptions

    if not text.strip():
        raise CorvidError("The goal is empty.")
    overrides: dict[str, Any] = {"workspace": {"enabled": True}} if enable_tools else {}
    if yes:
        overrides["tools"] = {"trusted": ["workspace"]}
    options = TurnOptions(mode="goal", folder=folder, max_iterations=max_iterations)

    async def main(services: Services) -> bool:
        if not services.settings.workspace.enabled:
            errors.print("Without --enable-tools, no file can be read or changed.", style="dim")
        async with open_terminal(services, user) as terminal:
            answer = await terminal.ask(text, options, logs_progress=True)
        met = answer.source == GOAL and answer.error is None
        emit({**answer.model_dump(mode="json"), "met": met}) if as_json else terminal.show(answer)
        return met

    if not run_with_services(main, overrides):
        raise typer.Exit(1)
