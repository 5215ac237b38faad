"""What follows when messages, channels and people change on a platform."""

import asyncio
from collections.abc import Iterable
from datetime import timedelta

from sqlmodel import Session, col, select

from core.access.directory import note_place
from core.chat.deps import ChatDeps
from core.chat.intake.queueing import as_heard
from core.history import indexing
from core.memory.recording import outlives_edit, store_edit
from core.store import chat_index, derivations, memories, people, seen_messages, turns, work
from core.store.documents import Document
from core.store.memories import Memory
from core.store.turns import TurnRecord
from core.types.audience import channel_audience
from core.types.messages import Message, Place, message_ref

# Within this time, the work table still tells whether a message was answered.
_EDIT_CALLS_WITHIN = timedelta(days=13)


class PlatformChanges:
    def __init__(self, deps: ChatDeps) -> None:
        self.deps = deps

    async def message_deleted(self, place: Place, message_id: str) -> None:
        await self.messages_deleted(place, [message_id])

    async def messages_deleted(self, place: Place, ids: Iterable[str]) -> None:
        refs = [message_ref(place, message_id) for message_id in ids]
        if used := await self.deps.db.call(_used_among, refs):
            await self.deps.erasure.erase(used)
        await indexing.messages_deleted(self.deps, place, set(refs).difference(used))

    async def message_edited(self, message: Message) -> None:
        """Forget what came from the old text. A turn that still waits answers the new one."""
        deps, message = self.deps, as_heard(self.deps, message)
        owner = message.sender.identity
        remembered = await deps.db.call(memories.by_external_id, owner, [message.ref])
        if not await deps.db.call(self._replace, message, remembered.get(message.ref)):
            return
        await deps.erasure.scrub()
        for old in remembered.values():
            await store_edit(deps, old, message)

    async def calls_anew(self, edited: Message) -> bool:
        """Whether an edited message calls Corvid and has had no answer: the mention was added."""
        is_recent = edited.sent_at and self.deps.clock.now() - edited.sent_at < _EDIT_CALLS_WITHIN
        return bool(edited.called and is_recent) and not await self.deps.db.call(
            work.by_key, edited.ref
        )

    async def place_changed(self, place: Place) -> None:
        await self.deps.directory.live.changed()
        await self.deps.db.call(note_place, place)
        await indexing.place_changed(self.deps, place)

    async def place_deleted(self, place: Place) -> None:
        """Its messages went with it, so what came from them goes too."""
        await self.deps.directory.live.changed()
        await indexing.place_deleted(self.deps, place)
        if refs := await self.deps.db.call(_refs_from, place):
            await self.deps.erasure.erase(refs)

    async def membership_changed(self, platform: str, user_id: str) -> None:
        await self.deps.directory.live.changed()

    async def person_left(self, platform: str, user_id: str, space: str) -> None:
        """Someone who is still in another of Corvid's servers has not left."""
        deps = self.deps
        await deps.directory.live.changed()
        served = await deps.directory.servers.served(platform)
        if platform == "discord" and served is not None and space not in served:
            return
        spaces = served or await deps.db.call(people.spaces, platform)
        others = [other for other in spaces if other != space and platform == "discord"]
        lookups = (deps.directory.live.lookup(platform, user_id, other) for other in others)
        if not any(await asyncio.gather(*lookups)):
            identity = f"{platform}:{user_id}"
            await deps.db.call(people.note_departure, identity, deps.clock.now())

    async def person_joined(self, platform: str, user_id: str) -> None:
        await self.deps.directory.live.changed()
        await self.deps.db.call(people.change, [f"{platform}:{user_id}"], {"left_at": None})

    def _replace(self, session: Session, message: Message, old: Memory | None) -> bool:
        if not seen_messages.note_edit(session, message):
            return False
        if old and outlives_edit(session, old, message):
            return False
        was_used, waiting = derivations.children_of(session, [message.ref]), []
        row = work.by_key(session, message.ref)
        if row and row.payload:
            edited = {**row.payload["message"], "text": message.text}
            work.change(session, row.id, {"payload": {**row.payload, "message": edited}})
        if row and row.kind == "turn" and row.status == "queued" and row.started_at is None:
            turns.change(session, row.payload["turn_id"], {"question": message.text})
            waiting.append(f"turn:{row.payload['turn_id']}")
        self.deps.erasure.apply_edit(session, message.ref, waiting)
        return bool(row or was_used)


def _used_among(session: Session, refs: list[str]) -> list[str]:
    return [ref for ref in refs if derivations.children_of(session, [ref])]


def _refs_from(session: Session, place: Place) -> list[str]:
    audience = channel_audience(place)
    said = select(TurnRecord.message_ref).where(TurnRecord.audience == audience)
    learned = select(Memory.id).where(Memory.audience == audience)
    audiences = (audience, chat_index.audience_of(place))  # the second has its team notes
    added = select(Document.id).where(col(Document.audience).in_(audiences))
    read = [audience] if derivations.children_of(session, [audience]) else []
    if place.thread and place.thread != place.channel:
        ending = f":{place.channel}:{place.thread}"
        said = said.where(col(TurnRecord.conversation).endswith(ending))
        learned = learned.where(col(Memory.conversation).endswith(ending))
        added, read = added.limit(0), []
    return [
        *read,
        *session.exec(said),
        *(f"memory:{memory_id}" for memory_id in session.exec(learned)),
        *(f"document:{document_id}" for document_id in session.exec(added)),
    ]
