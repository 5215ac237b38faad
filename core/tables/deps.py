"""The parts that tables use."""

from __future__ import annotations

from collections.abc import Collection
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

    async def recheck(self, refs: Collection[str]) -> bool:
        """Look for missed deletions and edits of their messages. On True, read them again."""
