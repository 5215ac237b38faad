"""Posting a finished reply."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from cachetools import LRUCache

from core.base.clock import Clock
from core.base.errors import CorvidError
from core.delivery import files
from core.delivery.dashboard import ChatPoster, read_attachment
from core.delivery.pacing import EditPace
from core.delivery.posting import Poster
from core.settings.redaction import Redactor
from core.store import posts, returned_files
from core.store.database import Database
from core.store.posts import Notice, Post
from core.store.turns import TurnRecord
from core.types.events import Answer, SentFile
from core.types.messages import CHAT_PLATFORMS, Address, Attachment, Message
from core.types.outlet import File, Outlet, Reply, Undeliverable
from core.types.platforms import REGISTERED

KEEP_TRYING_FOR = timedelta(days=1)  # through a platform's outage

_LATE = "Sorry this is late: I was offline when you wrote."


def as_answer_to(message: Message, reply: Reply) -> Reply:
    return replace(reply, note=f"{_LATE} {reply.note}".strip()) if message.late else reply


class Amended(NamedTuple):
    edited: bool
    outcome: str  # what happened, for the admin


class Delivery:
    def __init__(
        self, db: Database, clock: Clock, redact: Redactor, outlets: Mapping[str, Outlet]
    ) -> None:
        self._db = db
        self._clock = clock
        self._redact = redact
        self._outlets = outlets
        self._paces: LRUCache[tuple[str, str], EditPace] = LRUCache(maxsize=1000)

    def edit_pace(self, address: Address) -> EditPace:
        """One for all the drafts that count against the same limit."""
        place = address.place
        apart = REGISTERED[place.platform].edits_are_per_channel
        key = (place.platform, (place.thread or place.channel) if apart else "")
        interval_seconds = self._outlets[place.platform].edit_interval_seconds
        return self._paces.setdefault(key, EditPace(interval_seconds))

    def poster(self, address: Address, key: str) -> Poster:
        outlet = self._outlets.get(address.place.platform)
        if outlet is None:
            raise Undeliverable(f"Corvid is not connected to {address.place.platform.title()}.")
        return Poster(self._db, self._clock, self._redact, outlet, address, key)

    async def send(
        self, address: Address, reply: Reply, key: str, sources: Collection[str] = ()
    ) -> None:
        """Post a reply. Sending the same key again edits it, and never posts twice.

        Nothing can be pushed to a user of the API or the terminal. They get it with their next
        answer, unless one of `sources` is erased first.
        """
        if address.place.platform in CHAT_PLATFORMS:
            await self.poster(address, key).show(reply)
            return
        notice = Notice(identity=f"{address.place.platform}:{address.user_id}", text=reply.text)
        mark = Post(reply_key=key, position=0, message_id="", created_at=self._clock.now())
        await self._db.call(posts.leave_notice, notice, mark, sources)

    async def send_with_answer(
        self, message: Message, turn_id: str, file: File, sources: Collection[str] = ()
    ) -> str:
        """Keep a file for that turn's reply, and say so for the model. It copies `sources`."""
        if not turn_id or (message.scheduled and message.place.platform not in CHAT_PLATFORMS):
            raise CorvidError("No file can be delivered from here. Put it in words.")
        file = await asyncio.to_thread(files.without_secrets, file, self._redact)
        await self._db.call(files.keep, turn_id, file, sources)
        return f"{file.name} will be attached to your answer. Don't link to it or repeat it."

    async def take_files(self, answer: Answer) -> list[tuple[File, SentFile]]:
        """For a user of the API or the terminal, once: each file, with its entry in the answer."""
        taken = await self._db.call(returned_files.take, answer.trace_id) if answer.files else ()
        answer.files = [files.listed(file) for file in taken]
        return list(zip(taken, answer.files, strict=True))

    def chat_poster(self, turn_id: str) -> ChatPoster:
        return ChatPoster(self._db, self._redact, turn_id)

    async def download(self, platform: str, attachment: Attachment, max_bytes: int) -> bytes:
        if platform == "dashboard":
            return await read_attachment(self._db, attachment)
        return await self._outlets[platform].download(attachment, max_bytes)

    async def amend(self, turn: TurnRecord, reply: Reply) -> Amended:
        """Replace a turn's posted answer. If the edit is refused, post the new one after it."""
        platform = turn.platform.title()
        if turn.platform == "dashboard":
            await self.chat_poster(turn.id).show(reply)
            return Amended(True, "Chat now shows the correction.")
        if turn.platform not in CHAT_PLATFORMS:
            return Amended(False, "There was no posted reply to edit.")
        address = Address.model_validate(turn.address)
        if address.private and address.place.kind != "dm":
            return Amended(False, "The reply was shown to the asker alone, and can't be edited.")
        if turn.platform not in self._outlets:
            return Amended(False, f"The reply is unchanged: Corvid is not connected to {platform}.")
        if not await (poster := self.poster(address, turn.id)).has_posted():
            return Amended(False, f"The reply never reached {platform}, so nothing was edited.")
        try:
            await poster.amend(reply)
        except Undeliverable as refusal:
            return await self._post_after(address, reply, f"correction:{turn.id}", refusal)
        return Amended(True, "The posted reply now shows the correction.")

    async def _post_after(
        self, address: Address, reply: Reply, key: str, refusal: Undeliverable
    ) -> Amended:
        try:
            await self.send(address, reply, key)
        except Undeliverable:
            return Amended(False, f"The reply is unchanged, and nothing could be posted. {refusal}")
        posted = "The reply could not be edited, so the correction was posted as a new message."
        return Amended(False, f"{posted} {refusal}")
