"""Which Discord servers Corvid serves. Anyone with the invite link can add a bot to their own."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

from sqlmodel import Session, col, select

from core.base.clock import Clock
from core.base.errors import CorvidError
from core.settings import Settings
from core.store import audit, controls, work
from core.store.audit import AuditEvent
from core.store.controls import Control
from core.store.database import Database
from core.types.messages import Place

log = logging.getLogger(__name__)

NEW_SERVER_JOB = "new_server"


@dataclass(frozen=True)
class Server:
    id: str
    name: str
    served: bool


class Servers:
    """`access.servers` decides when it is set. Otherwise the first connection does, then admins."""

    def __init__(self, db: Database, clock: Clock, settings: Settings) -> None:
        self._db = db
        self._clock = clock
        self._settings = settings

    async def served(self, platform: str) -> Collection[str] | None:
        """None if nothing narrows it. A Slack token belongs to one workspace anyway."""
        if listed := self._settings.access.servers:
            return listed
        known = await self.known() if platform == "discord" else None
        return None if known is None else [server.id for server in known if server.served]

    async def serves(self, place: Place) -> bool:
        return is_served(await self.served(place.platform), place)

    async def known(self) -> list[Server] | None:
        """Those that the bot has been in. None until it first connects."""
        return await self._db.call(self._read)

    async def adopt(self, ids: Collection[str]) -> None:
        """Serve these, if this is the first connection."""

        def write(session: Session) -> None:
            if self._read(session) is None:
                controls.put(session, "discord", "first_connected", self._clock.now().isoformat())
                for id in ids:
                    _store(session, Server(id, "", self._is_listed(id, otherwise=True)))

        await self._db.call_with_retry(write)

    async def meet(self, id: str, name: str) -> None:
        """Note a server that has the bot. A new one waits for an admin, unless it is the first."""

        def write(session: Session) -> None:
            known = {server.id: server for server in self._read(session) or ()}
            if id in known:
                _store(session, Server(id, name or known[id].name, known[id].served))
                return
            served = self._is_listed(id, otherwise=not known)
            _store(session, Server(id, name, served))
            if not served:
                log.warning("Discord server %s added the bot, and is not served.", id)
                work.add(session, NEW_SERVER_JOB, {"id": id, "name": name}, self._clock.now())

        await self._db.call(write)

    async def decide(self, id: str, served: bool, actor: str) -> Server:
        if self._settings.access.servers:
            raise CorvidError("The setting access.servers lists the servers. Change it there.")
        known = {server.id: server for server in await self.known() or ()}
        if id not in known:
            raise CorvidError("No server with that id has added the bot.")
        server = Server(id, known[id].name, served)

        def write(session: Session) -> None:
            _store(session, server)
            action, now = f"server_{'allowed' if served else 'denied'}", self._clock.now()
            audit.record(session, AuditEvent(at=now, action=action, actor=actor, subject=id))

        await self._db.call(write)
        return server

    def _is_listed(self, id: str, otherwise: bool) -> bool:
        listed = self._settings.access.servers
        return id in listed if listed else otherwise

    def _read(self, session: Session) -> list[Server] | None:
        if not session.get(Control, ("discord", "first_connected")):
            return None
        rows = select(Control).where(col(Control.name).in_(("served", "unserved")))
        servers = []
        for row in session.exec(rows.order_by(col(Control.subject))):
            id = row.subject.removeprefix("discord:")
            servers.append(Server(id, row.value, self._is_listed(id, row.name == "served")))
        return servers


def is_served(served: Collection[str] | None, place: Place) -> bool:
    return served is None or place.kind == "dm" or place.space in served


def spaces_among(served: Collection[str] | None, platform: str) -> list[str]:
    """Where to look for a member. The empty name means any of Corvid's servers."""
    own = [space for space in served or () if space.isdecimal() == (platform == "discord")]
    return own or [""]


def _store(session: Session, server: Server) -> None:
    subject = f"discord:{server.id}"
    controls.clear(session, subject, "unserved" if server.served else "served")
    controls.put(session, subject, "served" if server.served else "unserved", server.name)
