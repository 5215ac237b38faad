"""`corvid people`: all the data of one account, as when someone leaves."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bots.cli.common import Json, console, emit, run_with_services
from core.app.services import Services
from core.base.errors import CorvidError

app = typer.Typer(no_args_is_help=True)

OPERATOR = "operator"

Who = Annotated[str, typer.Argument(help="An account from `corvid people list`, as slack:U123.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A file to write it to.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")]


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the accounts that Corvid has met."""
    from core.store import people

    for one in run_with_services(lambda services: services.db.call(people.everyone)):
        if as_json:
            emit(one.model_dump(mode="json", include={"id", "name", "person", "left_at"}))
        else:
            linked = f"  linked to {one.person}" * (one.person != one.id)
            left = f"  left {one.left_at:%Y-%m-%d}" if one.left_at else ""
            console.print(f"{one.id}  {one.name}{linked}{left}")


@app.command()
def export(account: Who, output: Output = None, as_json: Json = False) -> None:
    """Print all that Corvid holds about an account and those linked to it, as JSON."""
    from core.memory import accounts

    data = run_with_services(lambda services: accounts.export(services, account, OPERATOR))
    if output:
        _write_privately(output, accounts.as_json(data))
    elif as_json:
        emit(data)
    else:
        sys.stdout.buffer.write(accounts.as_json(data) + b"\n")


@app.command()
def erase(account: Who, yes: Yes = False, as_json: Json = False) -> None:
    """Erase all that Corvid holds about an account and those linked to it."""
    from core.memory import accounts, managing

    async def run(services: Services) -> dict[str, int]:
        whose = " and ".join(sorted((await managing.scope_of(services, account)).owners))
        if not yes:
            typer.confirm(f"Erase everything of {whose}, for good?", abort=True, err=True)
        return await accounts.erase_everything(services, account, OPERATOR)

    _show("Erased", run_with_services(run), as_json)


@app.command()
def transfer(
    account: Who,
    to: Annotated[str, typer.Argument(help="The account that takes over.")],
    same_person: Annotated[
        bool,
        typer.Option("--same-person", help="It is their new account: move what is private too."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Hand an account's channel schedules and team documents to another."""
    from core.memory import transferring

    counts = run_with_services(
        lambda services: transferring.transfer(services, account, to, same_person, OPERATOR)
    )
    _show("Transferred", counts, as_json)


def _show(verb: str, counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        emit(counts)
    else:
        console.print(f"{verb}: {', '.join(f'{what} {n}' for what, n in counts.items())}.")


def _write_privately(file: Path, data: bytes) -> None:
    try:
        file.touch(mode=0o600)
        file.write_bytes(data)
    except OSError as error:
        raise CorvidError(f"Cannot write {file}: {error.strerror}.") from error
