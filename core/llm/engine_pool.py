"""The engine of each endpoint and the state of each model, for as long as they are in use."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pkgutil import resolve_name

from core.llm.engine import Engine
from core.llm.model_state import ModelState
from core.llm.targets import Endpoint


class EnginePool:
    def __init__(self, configured: Iterable[Endpoint]) -> None:
        self._configured = set(configured)
        self._engines: dict[Endpoint, Engine] = {}
        self._states: dict[Endpoint, dict[str, ModelState]] = {}
        self._calls: Counter[Endpoint] = Counter()

    def engine(self, endpoint: Endpoint) -> Engine:
        if endpoint not in self._engines:
            self._engines[endpoint] = resolve_name(endpoint.preset.engine)(endpoint)
        return self._engines[endpoint]

    def state(self, endpoint: Endpoint, model: str) -> ModelState:
        states = self._states.setdefault(endpoint, {})
        if model not in states:
            states[model] = ModelState(endpoint, model, self.engine(endpoint), states.values())
        return states[model]

    @asynccontextmanager
    async def using(self, *endpoints: Endpoint) -> AsyncIterator[None]:
        """Keep these open until a call is over, whatever is configured meanwhile."""
        self._calls.update(endpoints)
        try:
            yield
        finally:
            self._calls -= Counter(endpoints)
            await self._close_unused()

    async def configure(self, endpoints: Iterable[Endpoint]) -> None:
        """Those that stay keep their connections, and what is known of their limits."""
        self._configured = set(endpoints)
        await self._close_unused()

    async def aclose(self) -> None:
        for engine in list(self._engines.values()):
            await engine.aclose()

    async def _close_unused(self) -> None:
        while unused := self._engines.keys() - self._configured - self._calls.keys():
            self._states.pop(endpoint := unused.pop(), None)
            await self._engines.pop(endpoint).aclose()
