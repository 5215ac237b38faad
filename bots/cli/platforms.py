"""Starting each platform whose tokens are set. Its library is imported only then."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from bots.connector import Adapter, Connector, Finding
from core.access import readers
from core.app.services import Services
from core.types.platforms import REGISTERED

if TYPE_CHECKING:
    from core.app.assistant import Assistant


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
