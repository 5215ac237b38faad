"""The parts that memory uses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from core.search.deps import SearchDeps
from core.work.rechecking import RecheckDeps

if TYPE_CHECKING:
    from core.access.budget import Budget
    from core.access.directory import Directory
    from core.delivery.sending import Delivery
    from core.llm.models import Models
    from core.settings import Settings
    from core.settings.redaction import Redactor
    from core.work.erasure import Erasure
    from core.work.queue import WorkQueue


class MemoryDeps(SearchDeps, RecheckDeps, Protocol):
    @property
    def settings(self) -> Settings: ...
    @property
    def redact(self) -> Redactor: ...
    @property
    def work(self) -> WorkQueue: ...
    @property
    def erasure(self) -> Erasure: ...
    @property
    def directory(self) -> Directory: ...
    @property
    def budget(self) -> Budget: ...
    @property
    def models(self) -> Models: ...
    @property
    def delivery(self) -> Delivery: ...
