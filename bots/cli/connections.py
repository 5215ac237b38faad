"""Keeping the platforms connected, also when an admin changes their tokens."""

import asyncio
import json
import logging
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from bots.cli import platforms
from bots.connector import Connector
from core.app.assistant import Assistant
from core.base.errors import CorvidError
from core.live_settings.service import POLL_SECONDS
from core.store import controls
from core.store.database import DatabaseUnavailable
from core.types.platforms import REGISTERED

log = logging.getLogger(__name__)

_RESTART_SECONDS = 90  # Discord resets a token that logs in 1,000 times in a day


class Connections:
    """A worker only posts, so it has outlets and does not `listen`."""

    def __init__(self, assistant: Assistant, listen: bool) -> None:
        self._assistant = assistant
        self._services = assistant.services
        self._listen = listen
        self._in_force = {name: self._settings_of(name) for name in REGISTERED}
        self._connectors = platforms.connectors(assistant) if listen else {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for name in self._connectors:
                self._tasks[name] = group.create_task(self._keep_connected(name))
            if self._listen and not self._connectors:
                await self._offer_slack_link()
            while True:
                await asyncio.sleep(POLL_SECONDS)
                for name, known in self._in_force.items():
                    if (latest := self._settings_of(name)) != known:
                        self._in_force[name] = latest
                        await self._stop(name)
                        await self._start(name, group)

    async def slack_events(self, request: Request) -> Response:
        """Slack's HTTP requests. In Socket Mode it sends none."""
        handle = getattr(self._connectors.get("slack"), "handle", None)
        if handle is None or not self._services.settings.slack.over_http:
            return Response(status_code=404)
        response: Response = await handle(request)
        return response

    def _settings_of(self, name: str) -> Any:
        return getattr(self._services.settings, name)

    async def _stop(self, name: str) -> None:
        if task := self._tasks.pop(name, None):
            task.cancel()
            await asyncio.wait([task])
        self._connectors.pop(name, None)
        self._services.health.parts.pop(name, None)
        if outlet := self._services.outlets.pop(name, None):
            await outlet.aclose()

    async def _start(self, name: str, group: asyncio.TaskGroup) -> None:
        services = self._services
        if not REGISTERED[name].is_on(services.settings):
            return
        adapter = await asyncio.to_thread(platforms.adapter, name)
        services.outlets[name] = adapter.outlet(services.settings)
        if self._listen:
            self._connectors[name] = adapter.connector(self._assistant)
            services.health.report(name, False, "Connecting.")
            self._tasks[name] = group.create_task(self._keep_connected(name))
            # The dashboard shows them: the invite link, a missing scope.
            findings = await platforms.findings(name, services)
            await self._note(name, "findings", services.redact(json.dumps(findings)))

    async def _keep_connected(self, name: str) -> None:
        """One platform's failure leaves the rest running."""
        connector: Connector = self._connectors[name]
        while True:
            try:
                await connector.run()
            except CorvidError as error:
                log.error("%s is off. %s", name.title(), error)
                self._services.health.report(name, False, str(error))
                return
            except Exception:
                log.exception("%s failed, and will be started again.", name.title())
                self._services.health.report(name, False, "It failed. The log says why.")
            await asyncio.sleep(_RESTART_SECONDS)

    async def _offer_slack_link(self) -> None:
        """For the checklist of a fresh install."""

        def link() -> str:
            from bots.slack.install import creation_link

            return creation_link()

        await self._note("slack", "creation_link", await asyncio.to_thread(link))

    async def _note(self, platform: str, name: controls.Name, value: str) -> None:
        with suppress(DatabaseUnavailable):
            await self._services.db.call(controls.put, platform, name, value)
