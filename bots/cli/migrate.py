"""`corvid migrate`."""

from typing import Annotated

import typer

from bots.cli.common import Json, console, emit
from core.base.errors import CorvidError
from core.settings import load_settings
from core.settings.logs import configure_logging

Target = Annotated[
    str | None, typer.Argument(help="An empty PostgreSQL database. Default: CORVID_DATABASE_URL.")
]


def migrate(url: Target = None, as_json: Json = False) -> None:
    """Copy the data folder's SQLite database to PostgreSQL. Stop Corvid first."""
    from core.store.moving import move_to_postgresql

    target = load_settings({"database_url": url} if url else None)
    if target.database_url is None:
        raise CorvidError("Name the PostgreSQL database, here or in CORVID_DATABASE_URL.")
    configure_logging(target, quiet=True)
    rows = move_to_postgresql(load_settings(), target)
    if as_json:
        emit({"rows": sum(rows.values()), "tables": rows})
        return
    console.print(f"Copied {sum(rows.values()):,} rows. The SQLite file is unchanged.")
    console.print("Start Corvid with CORVID_DATABASE_URL set to that database.")
