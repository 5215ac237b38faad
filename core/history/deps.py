"""The parts that team chat uses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from core.search.deps import SearchDeps
from core.work.rechecking import RecheckDeps

if TYPE_CHECKING:
    from core.access.directory import Directory
    from core.delivery.sending import Delivery
    from core.settings import Settings
    from core.settings.redaction import Redactor
    from core.types.outlet import Outlet
    from core.work.erasure import Erasure
    from core.work.queue import WorkQueue


class HistoryDeps(SearchDeps, RecheckDeps, Protocol):
    @property
    def settings(self) -> Settings: ...
    @property
    def redact(self) -> Redactor: ...
    @property
    def directory(self) -> Directory: ...
    @property
    def outlets(self) -> dict[str, Outlet]: ...
    @property
    def delivery(self) -> Delivery: ...
    @property
    def erasure(self) -> Erasure: ...
    @property
    def work(self) -> WorkQueue: ...
