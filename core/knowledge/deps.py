"""The parts that documents use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from core.search.deps import SearchDeps
from core.work.rechecking import RecheckDeps

if TYPE_CHECKING:
    from core.delivery.sending import Delivery
    from core.settings import Settings
    from core.types.outlet import Outlet
    from core.work.erasure import Erasure
    from core.work.queue import WorkQueue


class KnowledgeDeps(SearchDeps, RecheckDeps, Protocol):
    @property
    def settings(self) -> Settings: ...
    @property
    def erasure(self) -> Erasure: ...
    @property
    def work(self) -> WorkQueue: ...
    @property
    def delivery(self) -> Delivery: ...
    @property
    def outlets(self) -> dict[str, Outlet]: ...
