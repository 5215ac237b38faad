"""One reply on a platform, as a row of messages that is made to match it."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

from core.base.clock import Clock
from core.delivery.abridging import abridged
from core.settings.redaction import Redactor
from core.store import posts
from core.store.database import Database
from core.store.posts import Post
from core.text.escaping import as_literal
from core.types.messages import Address
from core.types.outlet import File, Outlet, Reply, Undeliverable

MAX_INLINE_CHARACTERS = 12_000  # a longer answer goes as a summary, with a file
_QUICK_CHARACTERS = 1000  # parsing more Markdown than this would hold up the event loop
_FILE_POSITION = 1000  # after any text: a file can be posted, but not edited in


class Poster:
    """Each post is journalled first, so after a crash it is found and edited, not repeated."""

    def __init__(
        self,
        db: Database,
        clock: Clock,
        redact: Redactor,
        outlet: Outlet,
        address: Address,
        key: str,
    ) -> None:
        self._db = db
        self._clock = clock
        self._redact = redact
        self._outlet = outlet
        self._address = address
        self._key = key
        self._reposts = True
        self._posts: dict[int, Post] | None = None
        self._showing: dict[int, str] = {}  # the digests of edits, which drafts never store

    async def show(self, reply: Reply, draft: bool = False) -> None:
        if len(reply.text) <= _QUICK_CHARACTERS:
            parts = self._parts(reply, draft)
        else:
            parts = await asyncio.to_thread(self._parts, reply, draft)
        posted = await self._load()
        for position, part in parts.items():
            await self._show_part(posted, position, part, draft)
        # From the end, so that a crash here leaves no gap for a later post to fill out of order.
        for position in sorted(posted.keys() - parts.keys(), reverse=True):
            await self._withdraw(posted, position)

    async def amend(self, reply: Reply) -> None:
        """Like `show`, but raises `Undeliverable` if a posted message can't be edited."""
        self._reposts = False
        await self.show(reply)

    async def has_posted(self) -> bool:
        return any(post.message_id for post in (await self._load()).values())

    def _parts(self, reply: Reply, draft: bool) -> dict[int, Reply]:
        reply = replace(reply, text=self._redact(reply.text))
        if len(reply.text) > MAX_INLINE_CHARACTERS:
            reply = _shortened(reply, draft)
        texts = self._outlet.split(reply.text, draft=draft) or ["…"]
        plain = Reply("", quotes_erased=reply.quotes_erased)
        parts = {position: replace(plain, text=text) for position, text in enumerate(texts)}
        last = len(texts) - 1
        parts[last] = replace(parts[last], note=reply.note[:200], buttons=reply.buttons)
        parts[0] = replace(parts[0], notify_role=reply.notify_role, notify_user=reply.notify_user)
        if reply.file:
            parts[_FILE_POSITION] = Reply("The whole text is in this file.", file=reply.file)
        for position, file in enumerate(reply.files, _FILE_POSITION + 1):
            # Its name also sets the message apart, where a lost one is found by its words.
            parts[position] = Reply(self._outlet.split(as_literal(file.name))[0], file=file)
        return parts

    async def _load(self) -> dict[int, Post]:
        if self._posts is None:
            rows = await self._db.call(posts.of_reply, self._key)
            self._posts = {row.position: row for row in rows}
        return self._posts

    async def _show_part(
        self, posted: dict[int, Post], position: int, part: Reply, draft: bool
    ) -> None:
        post = posted.get(position)
        if post and await self._locate(post):
            if self._showing.get(post.id, post.digest) == _digest(part) or part.file:
                return
            try:
                await self._edit(post, part, draft)
                return
            except Undeliverable:  # the draft was deleted, or the edit refused: post afresh
                if not self._reposts:
                    raise
            await self._withdraw(posted, position)
        await self._post(posted, position, part)

    async def _edit(self, post: Post, part: Reply, draft: bool) -> None:
        await self._unsettle(post)
        await self._outlet.edit(self._address, str(post.message_id), part)
        self._showing[post.id] = _digest(part)
        if not draft:
            post.digest = _digest(part)
            await self._db.call(posts.confirm, post)

    async def _unsettle(self, post: Post) -> None:
        """Before a change: if its response is lost, nobody knows what the message shows."""
        self._showing.pop(post.id, None)
        if post.digest:
            await self._db.call(posts.unsettle, post.id)
            post.digest = ""

    async def _post(self, posted: dict[int, Post], position: int, part: Reply) -> None:
        # A second try keeps its row, and so its mark, by which a platform can spot a repeat.
        now = self._clock.now()
        post = posted.get(position) or Post(reply_key=self._key, position=position, created_at=now)
        differs = position in posted and post.digest != _digest(part)
        post.sent = {} if part.quotes_erased else {"text": part.text, "note": part.note}
        post.digest = _digest(part)
        posted[position] = await self._db.call(posts.save, post)
        post.message_id = await self._outlet.post(self._address, part, self._mark(post))
        if differs and self._outlet.can_stream(self._address) and not part.file:
            # The platform may have answered with the first try's message.
            await self._outlet.edit(self._address, post.message_id, part)
        await self._db.call(posts.confirm, post)

    async def _locate(self, post: Post) -> bool:
        """Whether the post exists, looking for it if its response was lost."""
        if post.message_id is None:
            part = Reply(post.sent.get("text", ""), post.sent.get("note", ""))
            with suppress(Undeliverable):
                found = await self._outlet.find(
                    self._address, part, self._mark(post), post.created_at
                )
                # Discord's are found by their words, which another post may share.
                if found and not await self._db.call(posts.reply_key_of, found):
                    post.message_id = found
                    await self._db.call(posts.confirm, post)
        return post.message_id is not None

    async def _withdraw(self, posted: dict[int, Post], position: int) -> None:
        if await self._locate(post := posted[position]):
            await self._unsettle(post)
            with suppress(Undeliverable):
                await self._outlet.delete(self._address, str(post.message_id))
        await self._db.call(posts.remove, posted.pop(position).id)

    def _mark(self, post: Post) -> str:
        return sha256(f"{self._key}:{post.id}".encode()).hexdigest()[:20]


def _digest(part: Reply) -> str:
    return sha256(repr((part.text, part.note, part.buttons)).encode()).hexdigest()[:16]


def _shortened(reply: Reply, draft: bool) -> Reply:
    file = reply.file or File("answer.md", reply.text.encode())
    text = abridged(reply.text[:MAX_INLINE_CHARACTERS] if draft else reply.text)
    return replace(reply, text=text, file=None if draft else file)
