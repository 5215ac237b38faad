"""Delivers replies through the Web API alone, so that any process can."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bots.markdown import for_slack
from bots.slack import blocks, files, history
from bots.slack.agent_view import AgentView
from bots.slack.errors import Refused
from bots.slack.reader import SlackReader
from bots.slack.rereading import reread
from bots.slack.responder import Responder, has_response_url, needs_response_url
from bots.slack.translate import Translator
from bots.slack.uploads import Uploads
from bots.slack.web import PAGE_SIZE, Json, WebApi
from bots.slack.workspace import Workspace
from core.settings.slack import SlackSettings
from core.types.messages import Address, Attachment, Message, Place, Remark, Sender
from core.types.outlet import File, Reply

log = logging.getLogger(__name__)

_RESPONSE = "response:"  # starts the id of a message that Slack gives no way to reach again
_MAX_PARTS_OF_A_FILE = 20
_SENT_BY_DM = Reply("I've sent this to you by DM.")


@dataclass(frozen=True)
class _Target:
    channel: str
    thread: str = ""


class SlackOutlet:
    """A message's id is its `ts`, after "channel:" if it went elsewhere than its address."""

    edit_interval_seconds = 1.5  # chat.update allows about 50 calls a minute

    def __init__(self, settings: SlackSettings) -> None:
        self.web = WebApi(settings)
        self.workspace = Workspace(self.web)
        self.reader = SlackReader(self.web, self.workspace)
        self.translator = Translator(self.web, self.workspace)
        self.agent_view = AgentView(self.web, self.workspace)
        self._uploads = Uploads(self.web)
        self._responder = Responder(self.web)

    def split(self, markdown: str, *, draft: bool = False) -> list[str]:
        return for_slack(markdown, blocks.PART_LIMIT, draft=draft)

    def can_stream(self, address: Address) -> bool:
        return not needs_response_url(address)

    async def show_working(self, address: Address, is_working: bool) -> None:
        await self.agent_view.show_working(address, is_working)

    async def post(self, address: Address, part: Reply, key: str) -> str:
        if target := _in_place(address):
            try:
                return await self._post(address, target, part, key)
            except Refused as refusal:
                if not (refusal.not_invited and has_response_url(address)):
                    raise
        if part.file:  # a response takes none
            message_id = await self._post(address, await self._dm(address), part, key)
            await self._responder.respond(address, blocks.fields(_SENT_BY_DM))
            return message_id
        if await self._responder.respond(address, blocks.fields(part)):
            return _RESPONSE + key
        return await self._post(address, await self._dm(address), part, key)

    async def edit(self, address: Address, message_id: str, part: Reply) -> None:
        if message_id.startswith(_RESPONSE):
            await self.post(address, part, message_id.removeprefix(_RESPONSE))
            return
        target, ts = _locate(address, message_id)
        await self.web.chat_update(channel=target.channel, ts=ts, **blocks.fields(part))

    async def delete(self, address: Address, message_id: str) -> None:
        if message_id.startswith(_RESPONSE):
            return
        target, ts = _locate(address, message_id)
        try:
            await self.web.chat_delete(channel=target.channel, ts=ts)
        except Refused as refusal:
            if refusal.code != "message_not_found":
                raise

    async def find(self, address: Address, part: Reply, key: str, since: datetime) -> str | None:
        target = _in_place(address) or await self._dm(address)
        for message in await self._own_messages(target, since):
            if blocks.key_of(message) == key:
                return _message_id(address, target, message["ts"])
        return None

    async def history(self, place: Place, limit: int) -> list[Remark]:
        return await history.remarks(self.web, self.workspace, place, limit)

    async def reread(
        self, place: Place, versions: Mapping[str, datetime]
    ) -> dict[str, Message | None]:
        return await reread(self.web, self.translator, place, versions)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await files.download(self.web, attachment, max_bytes)

    async def describe(self, place: Place) -> Place | None:
        return await self.workspace.describe(place)

    async def lookup(self, user_id: str, space: str) -> Sender | None:
        return await self.workspace.account(user_id)

    async def can_read(self, user_id: str, place: Place) -> bool:
        return await self.workspace.can_read(user_id, place)

    async def aclose(self) -> None:
        await self.web.aclose()

    async def _dm(self, address: Address) -> _Target:
        return _Target(await self.workspace.dm_with(address.user_id))

    async def _post(self, address: Address, target: _Target, part: Reply, key: str) -> str:
        # The marked message goes last, so that finding it proves that its file arrived too.
        if part.file:
            part = await self._attach(target, part.file, key) or part
        answer = await self._send(target, part, key)
        target = replace(target, channel=answer.get("channel") or target.channel)
        return _message_id(address, target, answer["ts"])

    async def _send(self, target: _Target, part: Reply, key: str) -> AsyncSlackResponse:
        return await self.web.chat_postMessage(
            channel=target.channel,
            thread_ts=target.thread or None,
            metadata=blocks.marker(key),
            **blocks.fields(part),
        )

    async def _own_messages(self, target: _Target, since: datetime) -> list[Json]:
        """Newest first. A page's worth is always read, since Slack's clock is not ours."""
        me = await self.workspace.me()
        own: list[Json] = []
        read = 0
        try:
            async for message in history.messages(self.web, target.channel, target.thread):
                read += 1
                if me.wrote(message):
                    own.append(message)
                is_older = not target.thread and float(message["ts"]) < since.timestamp()
                if is_older and read >= PAGE_SIZE:
                    break
        except Refused as refusal:
            log.warning("Could not look for an earlier post: %s", refusal)
        return sorted(own, key=lambda one: one["ts"], reverse=True)

    async def _attach(self, target: _Target, file: File, key: str) -> Reply | None:
        """Does what an interrupted attempt left undone. Gives other last words if it is refused."""
        posted = await self._own_messages(target, datetime.now(UTC))
        latest = (posted[0].get("files") or []) if posted else []
        if any((one.get("name"), one.get("size")) == (file.name, len(file.data)) for one in latest):
            return None
        try:
            await self._uploads.share(file, target.channel, target.thread, key)
        except Refused as refusal:
            reason = str(refusal)
            log.warning("Could not upload a file: %s", reason)
            keys = {blocks.key_of(message) for message in posted}
            *leading, last = await asyncio.to_thread(self._in_words, file, reason)
            for number, text in enumerate(leading):
                if f"{key}/{number}" not in keys:
                    await self._send(target, Reply(text), f"{key}/{number}")
            return Reply(last)
        return None

    def _in_words(self, file: File, reason: str) -> list[str]:
        """What to post in place of a file that Slack refused: its text, if that is possible."""
        fits = len(file.data) <= _MAX_PARTS_OF_A_FILE * blocks.PART_LIMIT
        text = file.data.decode(errors="replace") if file.name.endswith(".md") and fits else ""
        return self.split(text) or self.split(f"I couldn't attach {file.name}. {reason}")


def _in_place(address: Address) -> _Target | None:
    """Where the person wrote, if an ordinary message may go there."""
    place = address.place
    is_right_audience = place.channel.startswith("D") if place.kind == "dm" else not address.private
    if is_right_audience and not needs_response_url(address):
        return _Target(place.channel, place.thread)
    return None


def _message_id(address: Address, target: _Target, ts: str) -> str:
    is_in_place = target == _Target(address.place.channel, address.place.thread)
    return ts if is_in_place else f"{target.channel}:{ts}"


def _locate(address: Address, message_id: str) -> tuple[_Target, str]:
    channel, _, ts = message_id.rpartition(":")
    return _Target(channel) if channel else _Target(address.place.channel, address.place.thread), ts
