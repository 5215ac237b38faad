"""`corvid jobs`: the periodic jobs."""

from typing import TYPE_CHECKING, Annotated

import typer

from bots.cli.common import Json, console, emit, run_with_services
from core.app.services import Services
from core.base.errors import CorvidError

if TYPE_CHECKING:
    from core.store.work import Work

app = typer.Typer(no_args_is_help=True)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the jobs, and how often `corvid run` runs each."""
    from core.text.times.wording import span_in_words

    async def run(services: Services) -> None:
        for kind in services.work.kinds.values():
            if kind.every and as_json:
                emit({"name": kind.name, "every_seconds": int(kind.every.total_seconds())})
            elif kind.every:
                console.print(f"{kind.name:<20} every {span_in_words(kind.every)}")

    run_with_services(run)


@app.command()
def run(
    name: Annotated[str, typer.Argument(help="A name from `corvid jobs list`.")],
    as_json: Json = False,
) -> None:
    """Run a job now, in this process, and print what it changed."""
    from core.work.by_hand import run_now

    row: Work = run_with_services(
        lambda services: run_now(services.work, services.dispatcher("own"), name)
    )
    if row.error:
        raise CorvidError(f"The job {name} failed: {row.error}")
    changed = {what: count for what, count in row.result.items() if count}
    if as_json:
        emit({"job": name, "changed": changed})
    else:
        lines = (f"{what.replace('_', ' ').capitalize()}: {n}" for what, n in changed.items())
        console.print("\n".join(lines) or "Nothing changed.")
