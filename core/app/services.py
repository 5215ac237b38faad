"""Builds and wires the parts, each on first use so that short commands start quickly."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from core.base.clock import Clock
from core.base.errors import CorvidError
from core.settings import Settings
from core.settings.redaction import Redactor

if TYPE_CHECKING:
    from core.access.budget import Budget
    from core.access.directory import Directory
    from core.agent.router import Router
    from core.delivery.sending import Delivery
    from core.live_settings.service import LiveSettings
    from core.llm.models import Models
    from core.plugin.feature import Feature
    from core.plugin.tool_registry import ToolRegistry
    from core.search.embeddings import Embedder
    from core.search.index import Index
    from core.store.database import Database
    from core.telemetry.tracing import Tracing
    from core.tools.mcp import McpServers
    from core.types.audience import Scope
    from core.types.events import Event, Evidence
    from core.types.messages import Message
    from core.types.outlet import Outlet
    from core.work.dispatcher import Dispatcher, Takes
    from core.work.erasure import Erasure
    from core.work.health import Health
    from core.work.queue import WorkQueue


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

        return Models(self.settings.llm, record=lambda *call: self.budget.record(*call))

    @cached_property
    def embedder(self) -> "Embedder":
        from core.search.embeddings import Embedder

        return Embedder(self.settings.embeddings)

    @cached_property
    def index(self) -> "Index":
        from core.search.index import Index

        return Index(self.db, self.embedder, self.clock, self.settings)

    @cached_property
    def router(self) -> "Router":
        from core.agent.router import Router

        return Router(self.embedder, self.clock, self.settings)

    @cached_property
    def tools(self) -> "ToolRegistry":
        from core.plugin.tool_registry import ToolRegistry

        return ToolRegistry(self.settings, [tool for part in self.features for tool in part.tools])

    @cached_property
    def work(self) -> "WorkQueue":
        from core.work.queue import WorkQueue

        return WorkQueue(self.db, self.clock, lambda: [k for f in self.features for k in f.jobs])

    @cached_property
    def directory(self) -> "Directory":
        from core.access.directory import Directory
        from core.access.live import LiveFacts

        live = LiveFacts(self.db, self.clock, self.outlets, self.work)
        return Directory(self.db, self.clock, self.settings, live)

    @cached_property
    def budget(self) -> "Budget":
        from core.access.budget import Budget

        return Budget(self.db, self.clock, self.settings, self.models)

    @cached_property
    def health(self) -> "Health":
        from core.work.health import Health

        return Health(self.clock, self.redact)

    @cached_property
    def features(self) -> list["Feature"]:
        from core.app.features import all_features

        return all_features(self)

    @cached_property
    def erasure(self) -> "Erasure":
        from core.work.erasure import Erasure

        return Erasure(
            self.db,
            self.work,
            lambda: {k: v for f in self.features for k, v in f.erasers.items()},
            lambda: {kind for f in self.features for kind in f.outlive_edits},
        )

    @cached_property
    def delivery(self) -> "Delivery":
        from core.delivery.sending import Delivery

        return Delivery(self.db, self.clock, self.redact, self.outlets)

    @cached_property
    def tracing(self) -> "Tracing":
        from core.telemetry.tracing import Tracing

        return Tracing()

    @cached_property
    def live_settings(self) -> "LiveSettings":
        from core.live_settings.service import LiveSettings

        return LiveSettings(self.db, self.clock, self.settings, self._follow_settings)

    async def load_stored_settings(self) -> None:
        """It creates no database, and leaves one that fails to the command that needs it."""
        from core.store.engine import sqlite_file

        with suppress(CorvidError):
            if (file := sqlite_file(self.settings)) is None or file.exists():
                await self.live_settings.refresh()

    async def _follow_settings(self) -> None:
        self.redact.learn(self.settings)
        if "models" in vars(self):
            await self.models.apply(self.settings.llm)

    def dispatcher(self, takes: "Takes") -> "Dispatcher":
        from core.work.dispatcher import dispatcher_for

        return dispatcher_for(self.work, self.health, self.redact, self.settings.home, takes)

    def mcp_servers(self, wait_seconds: float) -> "McpServers":
        from core.tools.mcp import McpServers

        return McpServers(self.settings, self.tools, self.health, wait_seconds)

    async def queue_turn(self, message: "Message") -> str | None:
        from core.chat.intake.queueing import queue_turn

        return await queue_turn(self, message)

    async def recheck(self, refs: Collection[str]) -> bool:
        from core.chat.intake.recheck import of_sources

        return await of_sources(self, refs)

    async def recall(self, scope: "Scope", query: str, limit: int) -> list["Evidence"]:
        from core.memory.recall import recall

        return await recall(self, scope, query, limit=limit)

    async def aclose(self) -> None:
        built = vars(self)
        for part in (*self.outlets.values(), built.get("models"), built.get("index")):
            if close := getattr(part, "aclose", None):
                await close()
        if "tracing" in built:
            await asyncio.to_thread(self.tracing.close)
        if "db" in built:
            await asyncio.to_thread(self.db.close)
