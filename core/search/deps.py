"""The parts that a search uses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from core.base.clock import Clock
    from core.search.embeddings import Embedder
    from core.search.index import Index
    from core.store.database import Database


class SearchDeps(Protocol):
    @property
    def db(self) -> Database: ...
    @property
    def clock(self) -> Clock: ...
    @property
    def embedder(self) -> Embedder: ...
    @property
    def index(self) -> Index: ...
