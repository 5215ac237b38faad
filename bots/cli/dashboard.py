"""`corvid dashboard`."""

import os
import sys
from typing import Annotated

import typer

from bots.cli.common import console
from core.settings import load_settings
from core.web.binding import local_url


def dashboard(
    port: Annotated[int | None, typer.Option(help="In place of CORVID_DASHBOARD_PORT.")] = None,
) -> None:
    """Serve the dashboard alone. Its chat and jobs need `corvid run` on the same database."""
    from bots.cli.serving import check_dashboard

    settings = load_settings({} if port is None else {"dashboard_port": port})
    check_dashboard(settings)
    address = local_url(settings.dashboard_host, settings.dashboard_port)
    console.print(f"The dashboard is at {address}. Ctrl-C stops it.", soft_wrap=True)
    variables = {**os.environ, "CORVID_DASHBOARD_PORT": str(settings.dashboard_port)}
    os.execve(sys.executable, [sys.executable, "-P", "-m", "dashboard"], variables)
