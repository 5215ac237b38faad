"""The parts that tables use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from core.work.rechecking import RecheckDeps

if TYPE_CHECKING:
    from core.delivery.sending import Delivery
    from core.settings.redaction import Redactor


class TableDeps(RecheckDeps, Protocol):
    @property
    def delivery(self) -> Delivery: ...
    @property
    def redact(self) -> Redactor: ...
