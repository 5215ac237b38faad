"""The parts that tables use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from core.delivery.sending import Delivery
    from core.settings.redaction import Redactor
    from core.store.database import Database


class TableDeps(Protocol):
    @property
    def db(self) -> Database: ...
    @property
    def delivery(self) -> Delivery: ...
    @property
    def redact(self) -> Redactor: ...
