"""Whether each running part is well."""

import logging
from datetime import datetime, timedelta

from core.base.clock import Clock
from core.settings.redaction import Redactor
from core.store import health
from core.store.database import Database
from core.store.health import PartHealth

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
_SILENT_TOO_LONG = timedelta(seconds=6 * HEARTBEAT_SECONDS)
_FORGET_AFTER = timedelta(minutes=2)


def is_fresh(part: PartHealth, now: datetime) -> bool:
    """Whether the process that reported it is still running."""
    return now - part.seen_at < _SILENT_TOO_LONG


class Health:
    def __init__(self, clock: Clock, redact: Redactor) -> None:
        self.parts: dict[str, PartHealth] = {}
        self._clock = clock
        self._redact = redact

    @property
    def is_ready(self) -> bool:
        """A model or MCP server that is away does not count: a restart would not bring it back."""
        own = [part for name, part in self.parts.items() if not name.startswith(("model", "mcp:"))]
        return bool(own) and all(part.ok for part in own)

    def report(self, part: str, ok: bool, detail: str = "") -> None:
        now, last = self._clock.now(), self.parts.get(part)
        if last and last.ok != ok:
            level = logging.INFO if ok else logging.WARNING
            log.log(level, "%s", f"{part} is {'up' if ok else 'down'}. {detail}".rstrip())
        since = last.since if last and last.ok == ok else now
        detail = self._redact(detail)
        self.parts[part] = PartHealth(part=part, ok=ok, detail=detail, since=since, seen_at=now)

    async def publish(self, db: Database) -> None:
        now = self._clock.now()
        for part in self.parts.values():
            part.seen_at = now
        await db.call(health.save, list(self.parts.values()), now - _FORGET_AFTER)
