"""Storing a change of settings, and keeping this process in step with the stored ones."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from sqlmodel import Session

from core.base.clock import Clock
from core.base.errors import CorvidError
from core.live_settings import editing, keys, names
from core.live_settings.editing import Values
from core.live_settings.merging import merged
from core.settings import Settings, SettingsError
from core.store import audit, stored_settings
from core.store.audit import AuditEvent
from core.store.database import Database, DatabaseUnavailable
from core.store.sharing import advisory_lock
from core.store.stored_settings import SettingsChange, present

log = logging.getLogger(__name__)

POLL_SECONDS = 1


class LiveSettings:
    """It replaces sections of `settings` in place, so whoever reads one on use sees the change."""

    def __init__(
        self,
        db: Database,
        clock: Clock,
        settings: Settings,
        on_change: Callable[[], Awaitable[None]],
    ) -> None:
        self.stored: dict[str, Any] = {}
        self.problems: dict[str, str] = {}  # by section: why its stored values are not in force
        self._db = db
        self._clock = clock
        self._settings = settings
        self._given = settings.model_copy()
        self._on_change = on_change
        self._version = 0

    def is_locked(self, name: str) -> bool:
        """Whether the environment or corvid.toml decides it."""
        return names.is_given(self._given, name)

    @property
    def has_given_key(self) -> bool:
        return keys.has_given_key(self._given, self._settings)

    async def refresh(self) -> None:
        version, stored = await self._db.call(self._read_if_changed)
        if version > self._version:
            self._version, self.stored = version, stored
            for section in names.SECTIONS:
                setattr(self._settings, section, self._section(section))
            await self._on_change()

    async def follow(self, after_each: Callable[[], Awaitable[None]]) -> None:
        """Take up what other processes store, until cancelled."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(DatabaseUnavailable):
                await self.refresh()
            await after_each()

    async def change(self, asked: Values, actor: str) -> Values:
        """Returns what changed. Raises `CorvidError`, and stores nothing, if any of it is wrong."""

        def wanted(_: Session, stored: Values) -> Values:
            return editing.as_stored(self._given, _in_sections_of(asked, stored), asked)

        return await self._commit(wanted, actor)

    async def undo(self, change_id: int, actor: str) -> Values:
        def earlier(session: Session, stored: Values) -> Values:
            if (change := session.get(SettingsChange, change_id)) is None:
                raise SettingsError("That change is too old to undo.")
            if since := change.changed_since(stored):
                raise SettingsError(f"{since[0]} has changed since. Undo the later change first.")
            return change.before

        return await self._commit(earlier, actor)

    def preview(self, asked: Values) -> Settings:
        """The settings that `change` would put in force."""
        stored = _in_sections_of(asked, self.stored)
        wanted = editing.as_stored(self._given, stored, asked)
        changed = editing.difference(self._given, self._settings, stored, wanted)
        return merged(self._given, present({**stored, **changed}))

    async def _commit(self, want: Callable[[Session, Values], Values], actor: str) -> Values:
        def write(session: Session) -> Values:
            advisory_lock(session, "settings")
            stored = stored_settings.values(session)
            wanted = want(session, stored)
            concerned = _in_sections_of(wanted, stored)
            after = editing.difference(self._given, self._settings, concerned, wanted)
            if after:
                self._record(session, actor, {name: stored.get(name) for name in after}, after)
            return after

        await self.refresh()
        changed = await self._db.call(write)
        await self.refresh()
        return changed

    def _record(self, session: Session, actor: str, before: Values, after: Values) -> None:
        now = self._clock.now()
        change = SettingsChange(at=now, actor=actor, before=dict(before), after=dict(after))
        stored_settings.write(session, change)
        for name, value in after.items():
            about: dict[str, Any] = {
                "subject": name,
                "detail": editing.describe(name, before[name], value),
            }
            audit.record(
                session, AuditEvent(at=now, action="setting_changed", actor=actor, **about)
            )

    def _read_if_changed(self, session: Session) -> tuple[int, dict[str, Any]]:
        version = stored_settings.version(session)
        return version, stored_settings.values(session) if version > self._version else {}

    def _section(self, section: str) -> Any:
        """A later edit of the environment can clash with what is stored. Corvid still starts."""
        self.problems.pop(section, None)
        try:
            return getattr(merged(self._given, _in_sections_of([section], self.stored)), section)
        except CorvidError as error:
            log.error("The stored %s settings are not in force. %s", section, error)
            self.problems[section] = str(error)
            return getattr(self._given, section)


def _in_sections_of(named: Iterable[str], stored: Values) -> Values:
    sections = {name.partition(".")[0] for name in named}
    return {name: value for name, value in stored.items() if name.partition(".")[0] in sections}
