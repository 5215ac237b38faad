"""The API's server, and the dashboard's process."""

import asyncio
import logging
import os
import socket
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn

from bots.api import create_app
from core.app.assistant import Assistant
from core.app.services import Services
from core.base.errors import CorvidError
from core.settings import Settings
from core.web import binding

log = logging.getLogger(__name__)

_GRACE_SECONDS = 3
# Longer than clients and proxies keep an idle connection, or a request could meet its closing.
_KEEP_ALIVE_SECONDS = 95


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `corvid run` handles them, for every part


def listen(host: str, port: int, part: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        setting = f"CORVID_{part.upper()}_PORT"
        raise CorvidError(
            f"The {part} cannot listen on {host}:{port} ({cause.lower()}). "
            f"Is Corvid running already? {setting} picks another port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def check_dashboard(settings: Settings) -> None:
    binding.check_dashboard(settings)
    listen(settings.dashboard_host, settings.dashboard_port, "dashboard").close()


async def serve_api(
    assistant: Assistant,
    slack_events: Callable[[Any], Awaitable[Any]],
    listener: socket.socket,
) -> None:
    config = uvicorn.Config(
        create_app(assistant, slack_events),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        await serving


def serve_dashboard(services: Services) -> Coroutine[Any, Any, None]:
    services.health.report("dashboard", False, "Starting.")
    return _keep_dashboard(services)


async def _keep_dashboard(services: Services) -> None:
    settings = services.settings
    variables = {**os.environ, "CORVID_DASHBOARD_PORT": str(settings.dashboard_port)}
    while True:
        # It ends when this pipe closes, which happens even if Corvid is killed.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "dashboard", "--with-parent"),
            stdin=asyncio.subprocess.PIPE,
            stdout=sys.stderr,
            env=variables,
            start_new_session=True,
        )
        try:
            while process.returncode is None and not await _is_listening(settings):
                await asyncio.sleep(0.2)
            services.health.report("dashboard", process.returncode is None)
            code = await process.wait()
        finally:
            await _end(process)
        services.health.report("dashboard", False, f"It exited with code {code}.")
        log.warning("The dashboard exited with code %s, and will be started again.", code)
        await asyncio.sleep(10)


async def _is_listening(settings: Settings) -> bool:
    try:
        _, writer = await asyncio.open_connection(settings.dashboard_host, settings.dashboard_port)
    except OSError:
        return False
    writer.close()
    return True


async def _end(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()
        try:
            await asyncio.wait_for(process.wait(), _GRACE_SECONDS)
        except TimeoutError:
            process.kill()
            await process.wait()
