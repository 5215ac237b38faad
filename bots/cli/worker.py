"""`corvid worker`: a process that answers what `corvid run` takes in."""

import asyncio
import logging
from pathlib import Path
from typing import Annotated

import typer

from bots.cli.common import run_with_services
from bots.cli.run import require_postgresql, run_until, stop_signal
from core.app.services import Services
from core.base.errors import CorvidError

log = logging.getLogger(__name__)

ReadyFile = Annotated[
    Path | None, typer.Option(help="A file to touch every second while ready, for health checks.")
]


def worker(ready_file: ReadyFile = None) -> None:
    """Run turns, reminders and jobs until Ctrl-C or SIGTERM. Start as many as you need.

    Give it the settings of `corvid run`, platform tokens included: it posts its own replies.
    """
    run_with_services(lambda services: _serve(services, ready_file), quiet=False)


async def _serve(services: Services, ready_file: Path | None) -> None:
    from bots.cli import platforms
    from bots.cli.connections import Connections
    from core.app import startup
    from core.app.assistant import Assistant
    from core.work.schedule import scheduling

    require_postgresql(services.settings)
    if ready_file:
        _check_writable(ready_file)
    stopping = stop_signal()
    platforms.add_outlets(services)
    startup.prepare(services)
    async with Assistant(services).running() as assistant:
        with scheduling(services.work):
            parts = [startup.watch(services), _show_ready(services, ready_file)]
            await run_until(stopping, [*parts, Connections(assistant, listen=False).run()])


def _check_writable(file: Path) -> None:
    try:
        file.touch()
        file.unlink()
    except OSError as error:
        raise CorvidError(f"Cannot write {file}: {error.strerror}.") from None


async def _show_ready(services: Services, file: Path | None) -> None:
    while not services.health.is_ready:
        await asyncio.sleep(0.1)
    log.info("The worker is ready.")
    while file:
        if services.health.is_ready:
            file.touch()
        await asyncio.sleep(1)
