"""`corvid run`: the one place that wires everything together."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bots.cli.common import Json, console, emit, run_with_services
from core.app.services import Services
from core.base.errors import CorvidError
from core.settings import Settings
from core.types.platforms import REGISTERED
from core.web import binding

if TYPE_CHECKING:
    from core.app.assistant import Assistant

log = logging.getLogger(__name__)

Part = Coroutine[Any, Any, None]


def run(
    dashboard: Annotated[bool, typer.Option(help="Serve the dashboard too.")] = True,
    work: Annotated[bool, typer.Option(help="Answer too, or leave that to workers.")] = True,
    api_port: Annotated[int | None, typer.Option(help="In place of CORVID_API_PORT.")] = None,
    dashboard_port: Annotated[
        int | None, typer.Option(help="In place of CORVID_DASHBOARD_PORT.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run the bots, the API, the jobs and the dashboard, until Ctrl-C or SIGTERM."""
    flags = {"api_port": api_port, "dashboard_port": dashboard_port}
    overrides = {name: value for name, value in flags.items() if value is not None}
    run_with_services(
        lambda services: _serve(services, dashboard, work, as_json), overrides, quiet=False
    )


async def _serve(services: Services, with_dashboard: bool, works: bool, as_json: bool) -> None:
    from bots.cli import platforms, serving
    from bots.cli.connections import Connections
    from core.app import startup
    from core.app.assistant import Assistant
    from core.work.schedule import scheduling

    settings, stopping = services.settings, stop_signal()
    if not works:
        require_postgresql(settings)
    binding.check_api(settings)
    if with_dashboard:
        serving.check_dashboard(settings)
    async with AsyncExitStack() as stack:
        api_socket = stack.enter_context(
            serving.listen(settings.api_host, settings.api_port, "API")
        )
        platforms.add_outlets(services)
        startup.prepare(services)
        running = Assistant(services).running("all" if works else "none")
        assistant = await stack.enter_async_context(running)
        stack.enter_context(scheduling(services.work))
        connections = Connections(assistant, listen=True)
        parts = [
            startup.watch(services),
            serving.serve_api(assistant, connections.slack_events, api_socket),
            connections.run(),
            *([serving.serve_dashboard(services)] if with_dashboard else []),
        ]
        _greet(assistant, with_dashboard, as_json)
        await run_until(stopping, parts)


def require_postgresql(settings: Settings) -> None:
    from core.store.engine import sqlite_file

    if sqlite_file(settings):
        raise CorvidError(
            "Workers need PostgreSQL: set CORVID_DATABASE_URL. "
            "`corvid migrate` moves this install's data there."
        )


def stop_signal() -> asyncio.Event:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    return stopping


async def run_until(stopping: asyncio.Event, parts: list[Part]) -> None:
    """A part may end by itself, but one that fails ends them all."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(part) for part in parts]
        await stopping.wait()
        log.info("Stopping.")
        for task in tasks:
            task.cancel()


def _greet(assistant: "Assistant", with_dashboard: bool, as_json: bool) -> None:
    services, settings = assistant.services, assistant.services.settings
    model = services.models.profile("action")
    api = binding.local_url(settings.api_host, settings.api_port)
    dashboard = binding.local_url(settings.dashboard_host, settings.dashboard_port)
    if as_json:
        emit({"api": api, "dashboard": dashboard if with_dashboard else None, "model": model.name})
        return
    better = "\n             It is small and slow. For better answers, set GROQ_API_KEY."
    rows = {
        "Dashboard": dashboard if with_dashboard else "off",
        "API": f"{api}  (POST /chat, GET /health, GET /metrics)",
        "Model": f"{model.name} ({model.provider}){better * (model.provider == 'embedded')}",
        **{
            name.title(): "on" if name in services.outlets else f"off: set {platform.needs}"
            for name, platform in REGISTERED.items()
        },
        "Data": str(settings.home),
    }
    lines = ["Corvid is starting.", "", *(f"  {name:<11}{value}" for name, value in rows.items())]
    hint = "" if services.outlets else "`corvid setup` connects Groq, Discord and Slack. "
    console.print("\n".join([*lines, "", f"{hint}Ctrl-C stops it."]), soft_wrap=True)
