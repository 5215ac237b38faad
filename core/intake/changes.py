"""What follows when messages, channels and people change on a platform."""

import asyncio
from typing import TYPE_CHECKING

from sqlmodel import Session, col, select

from core.access.directory import note_place
from core.audience import channel_audience
from core.intake.admission import as_heard
from core.memory.listening import store_edit
from core.messages import Message, Place, message_ref
from core.store import derivations, memories, people, turns, work
from core.store.documents import Document
from core.store.memories import Memory
from core.store.turns import TurnRecord

if TYPE_CHECKING:
    from core.services import Services


class PlatformChanges:
    def __init__(self, services: "Services") -> None:
        self.services = services

    async def message_deleted(self, place: Place, message_id: str) -> None:
        ref = message_ref(place, message_id)
        if await self.services.db.call(derivations.children_of, [ref]):
            await self.services.erase([ref])

    async def message_edited(self, message: Message) -> None:
        """Forget what came from the old text. A turn that still waits answers the new one."""
        services, message = self.services, as_heard(self.services, message)
        owner = message.sender.identity
        remembered = await services.db.call(memories.by_external_id, owner, [message.ref])
        if await services.db.call(self._replace, message):
            await services.scrub()
        for old in remembered.values():
            await store_edit(services, old, message)

    async def place_changed(self, place: Place) -> None:
        await self.services.directory.live.changed()
        await self.services.db.call(note_place, place)

    async def place_deleted(self, place: Place) -> None:
        """Its messages went with it, so what came from them goes too."""
        await self.services.directory.live.changed()
        if refs := await self.services.db.call(_refs_from, place):
            await self.services.erase(refs)

    async def membership_changed(self, platform: str, user_id: str) -> None:
        await self.services.directory.live.changed()

    async def person_left(self, platform: str, user_id: str, space: str) -> None:
        """Someone who is still in another of Corvid's servers has not left."""
        services = self.services
        await services.directory.live.changed()
        spaces = services.settings.access.servers or await services.db.call(people.spaces, platform)
        others = [other for other in spaces if other != space and platform == "discord"]
        lookups = (services.directory.live.lookup(platform, user_id, other) for other in others)
        if not any(await asyncio.gather(*lookups)):
            identity = f"{platform}:{user_id}"
            await services.db.call(people.note_departure, identity, services.clock.now())

    async def person_joined(self, platform: str, user_id: str) -> None:
        await self.services.directory.live.changed()
        await self.services.db.call(people.change, [f"{platform}:{user_id}"], {"left_at": None})

    def _replace(self, session: Session, message: Message) -> bool:
        kept = {kind for feature in self.services.features for kind in feature.outlive_edits}
        children = derivations.children_of(session, [message.ref])
        derived = {ref for ref in children if ref.partition(":")[0] not in kept}
        row = work.by_key(session, message.ref)
        if row and row.payload:
            edited = {**row.payload["message"], "text": message.text}
            work.change(session, row.id, {"payload": {**row.payload, "message": edited}})
        if row and row.kind == "turn" and row.status == "queued" and row.started_at is None:
            turns.change(session, row.payload["turn_id"], {"question": message.text})
            derived.discard(f"turn:{row.payload['turn_id']}")
        derivations.erase(session, derived, self.services.erasers)
        return bool(row or derived)


def _refs_from(session: Session, place: Place) -> list[str]:
    audience = channel_audience(place)
    said = select(TurnRecord.message_ref).where(TurnRecord.audience == audience)
    learned = select(Memory.id).where(Memory.audience == audience)
    added = select(Document.id).where(Document.audience == audience)
    if place.thread and place.thread != place.channel:
        ending = f":{place.channel}:{place.thread}"
        said = said.where(col(TurnRecord.conversation).endswith(ending))
        learned = learned.where(col(Memory.conversation).endswith(ending))
        added = added.limit(0)
    return [
        *session.exec(said),
        *(f"memory:{memory_id}" for memory_id in session.exec(learned)),
        *(f"document:{document_id}" for document_id in session.exec(added)),
    ]
