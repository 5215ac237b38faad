"""`corvid servers`: which Discord servers Corvid serves. It takes effect with no restart."""

from dataclasses import asdict
from typing import Annotated

import typer

from bots.cli.common import Json, emit, run_with_services, say
from bots.cli.people import OPERATOR
from core.access.servers import Server

app = typer.Typer(help="List, allow and deny the Discord servers that have added the bot.")

Id = Annotated[str, typer.Argument(help="An id from `corvid servers list`.")]


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the servers that have added the bot."""
    known = run_with_services(lambda services: services.directory.servers.known())
    for server in known or ():
        _show(server, as_json)
    if not known and not as_json:
        say("None yet. They are noted when `corvid run` connects to Discord.")


@app.command()
def allow(server: Id, as_json: Json = False) -> None:
    """Answer there. All its members can then read the team's documents."""
    _show(_decide(server, True), as_json)


@app.command()
def deny(server: Id, as_json: Json = False) -> None:
    """Stop answering there, and in its members' DMs."""
    _show(_decide(server, False), as_json)


def _decide(id: str, served: bool) -> Server:
    return run_with_services(
        lambda services: services.directory.servers.decide(id, served, OPERATOR)
    )


def _show(server: Server, as_json: bool) -> None:
    if as_json:
        emit(asdict(server))
    else:
        say(f"{server.id}  {'served' if server.served else 'not served'}  {server.name}")
