"""Starting each platform whose tokens are set. Its library is imported only then."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bots.connector import Adapter, Connector, Finding
from core.access import readers
from core.app.services import Services
from core.base.errors import CorvidError
from core.types.platforms import REGISTERED

if TYPE_CHECKING:
    from core.app.assistant import Assistant

log = logging.getLogger(__name__)

_RESTART_SECONDS = 90  # Discord resets a token that logs in 1,000 times in a day


def adapter(name: str) -> Adapter:
    found: Adapter = import_module(f"bots.{name}").ADAPTER
    return found


def add_outlets(services: Services) -> None:
    for name, platform in REGISTERED.items():
        if platform.is_on(services.settings):
            services.outlets[name] = adapter(name).outlet(services.settings)


async def findings(name: str, services: Services) -> Sequence[Finding]:
    if not REGISTERED[name].is_on(services.settings):
        return [(name, True, "Off. `corvid setup` connects it.")]
    return await adapter(name).check(services)


async def document_readers(services: Services) -> str:
    return readers.document_readers(services.settings, await services.directory.servers.known())


def connectors(assistant: "Assistant") -> dict[str, Connector]:
    found = {name: adapter(name).connector(assistant) for name in assistant.services.outlets}
    for name in found:
        assistant.services.health.report(name, False, "Connecting.")
    return found


def slack_events(
    services: Services, found: dict[str, Connector]
) -> Callable[[Any], Awaitable[Any]] | None:
    """The handler of Slack's HTTP requests, unless it uses Socket Mode."""
    return (
        getattr(found.get("slack"), "handle", None) if services.settings.slack.over_http else None
    )


async def keep_connected(services: Services, name: str, connector: Connector) -> None:
    """One platform's failure leaves the rest running."""
    while True:
        try:
            await connector.run()
        except CorvidError as error:
            log.error("%s is off. %s", name.title(), error)
            services.health.report(name, False, str(error))
            return
        except Exception:
            log.exception("%s failed, and will be started again.", name.title())
            services.health.report(name, False, "It failed. The log says why.")
        await asyncio.sleep(_RESTART_SECONDS)
