"""The parts that a process shares, each built on first use so that short commands start quickly."""

import asyncio
from collections.abc import Callable, Collection
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from core.clock import Clock
from core.redaction import Redactor
from core.settings import Settings

if TYPE_CHECKING:
    from core.access.directory import Directory
    from core.agent.router import Router
    from core.budget import Budget
    from core.events import Event
    from core.features import Eraser, Feature
    from core.health import Health
    from core.llm.models import Models
    from core.outlet import Outlet
    from core.search.embeddings import Embedder
    from core.search.index import Index
    from core.store.database import Database
    from core.tools.registry import ToolRegistry
    from core.work.queue import WorkQueue

# Each has a `FEATURE`.
FEATURE_MODULES = (
    "core.knowledge.feature",
    "core.memory.feature",
    "core.search.feature",
    "core.tools.workspace.feature",
    "core.reminders.feature",
    "core.turns.feature",
    "core.agent.planning.feature",
    "core.evals.agent.feature",
    "core.commands.feature",
    "core.oversight.feature",
    "core.insight.feature",
    "core.work.upkeep",
)  # fmt: skip


class Services:
    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self.settings = settings
        self.clock = clock or Clock()
        self.redact = Redactor(settings)
        self.outlets: dict[str, Outlet] = {}
        self.watchers: dict[str, Callable[[Event], None]] = {}  # by the id of the turn watched

    @cached_property
    def db(self) -> "Database":
        from core.store.database import Database

        return Database(self.settings)

    @cached_property
    def models(self) -> "Models":
        from core.llm.models import Models

        return Models(self.settings.llm, record=self.budget.record)

    @cached_property
    def embedder(self) -> "Embedder":
        from core.search.embeddings import Embedder

        return Embedder(self.settings.embeddings)

    @cached_property
    def index(self) -> "Index":
        from core.search.index import Index

        return Index(self)

    @cached_property
    def router(self) -> "Router":
        from core.agent.router import Router

        return Router(self)

    @cached_property
    def tools(self) -> "ToolRegistry":
        from core.tools.registry import ToolRegistry

        return ToolRegistry(self)

    @cached_property
    def work(self) -> "WorkQueue":
        from core.work.queue import WorkQueue

        return WorkQueue(self)

    @cached_property
    def directory(self) -> "Directory":
        from core.access.directory import Directory

        return Directory(self)

    @cached_property
    def budget(self) -> "Budget":
        from core.budget import Budget

        return Budget(self)

    @cached_property
    def health(self) -> "Health":
        from core.health import Health

        return Health(self.clock, self.redact)

    @cached_property
    def features(self) -> list["Feature"]:
        return [import_module(module).FEATURE for module in FEATURE_MODULES]

    @cached_property
    def erasers(self) -> dict[str, "Eraser"]:
        return {kind: eraser for part in self.features for kind, eraser in part.erasers.items()}

    async def erase(self, refs: Collection[str]) -> set[str]:
        """Erase these and all that came from them, down to the bytes. Returns what went."""
        from core.store import derivations

        gone = await self.db.call(derivations.erase, refs, self.erasers)
        await self.scrub()
        return gone

    async def scrub(self) -> None:
        if not await asyncio.to_thread(self.db.scrub):
            await self.work.enqueue("scrub", {})

    async def aclose(self) -> None:
        built = vars(self)
        for part in (*self.outlets.values(), built.get("models"), built.get("index")):
            if close := getattr(part, "aclose", None):
                await close()
        if "db" in built:
            await asyncio.to_thread(self.db.close)
