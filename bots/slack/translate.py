"""Slack's events, commands and button presses as Messages."""

import asyncio
import json
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256

from bots.slack import content, text
from bots.slack.files import attachment_of
from bots.slack.history import as_remarks, spoken_at
from bots.slack.responder import response_fields
from bots.slack.web import Json, WebApi
from bots.slack.workspace import NOW, RECENT, Channel, Workspace
from bots.unread import UNREAD_MESSAGE
from core.base.errors import CorvidError
from core.types.messages import Address, Attachment, Message, Place, Remark

_PATIENCE_SECONDS = 1.5


class Translator:
    """Look-ups run side by side and give up early, to leave time for the acknowledgement."""

    def __init__(self, web: WebApi, workspace: Workspace) -> None:
        self._web = web
        self._workspace = workspace

    async def message(self, event: Json, envelope: Json) -> Message:
        """Gives the same for a `message` and its `app_mention` twin, whichever comes first."""
        me = await self._workspace.me()
        written = event.get("text") or ""
        mentioned = set(text.mentioned_users(written))
        is_dm = _is_dm(event)
        called = is_dm or me.user_id in mentioned or event.get("type") == "app_mention"
        # Most messages are not for Corvid, and asking afresh for each would hit rate limits.
        max_age = NOW if called else RECENT
        sender, place, root, attachments = await asyncio.gather(
            self._workspace.sender(
                event.get("user") or event["bot_id"], _home_team(event), max_age
            ),
            self._place(event, envelope, max_age),
            self._root_in_dm(event),
            asyncio.gather(*map(self._attachment, content.files_of(event))),
        )
        said, forwards = content.written(event), content.forwards(event)
        if root:  # it takes the place of the forwards, as the message replied to
            said = "\n".join([said, *map(content.forwarded, forwards)])
        said, quoted = await asyncio.gather(
            self._decoded(text.without_mention(said, me.user_id)), self._quoted(forwards)
        )
        replied_to = root or quoted
        if not replied_to and event.get("parent_user_id") == me.user_id:
            replied_to = Remark(id=place.thread, user_id=me.user_id, name="", text="", is_own=True)
        return Message(
            id=event["ts"],
            sender=sender,
            address=Address(place=place, user_id=sender.user_id, reply_to=event["ts"]),
            text=said,
            attachments=tuple(attachments),
            called=called,
            to_others=bool(mentioned - {me.user_id}) or "<!" in written.replace("<!date", ""),
            replied_to=replied_to,
            sent_at=spoken_at(event),
            edited_at=edited_at(event),
        )

    async def command(self, body: Json) -> Message:
        return await self._interaction(
            body, body["user_id"], body.get("team_id", ""), body["channel_id"], thread=""
        )

    async def press(self, body: Json) -> Message:
        container, under = body.get("container") or {}, body.get("message") or {}
        message = await self._interaction(
            body,
            body["user"]["id"],
            body["user"].get("team_id", ""),
            (body.get("channel") or {}).get("id") or container.get("channel_id", ""),
            thread=under.get("thread_ts") or container.get("thread_ts", ""),
        )
        return privately(message)

    async def channel(self, channel_id: str) -> Place:
        """A channel that has just changed."""
        self._workspace.channel_changed(channel_id)
        return await self._place_in(channel_id, "", await self._workspace.channel(channel_id, NOW))

    async def _interaction(
        self, body: Json, user_id: str, team_id: str, channel_id: str, thread: str
    ) -> Message:
        sender, channel, said = await asyncio.gather(
            self._workspace.sender(user_id, team_id, NOW),
            self._workspace.channel(channel_id, NOW),
            self._decoded(body.get("text") or ""),
        )
        place = await self._place_in(channel_id, thread, channel)
        # Who else reads a place that Corvid cannot see is unknown, and may include outsiders.
        is_unseen = (
            channel.hidden or channel.is_unknown or (place.kind == "dm" and not channel.joined)
        )
        address = Address(
            place=place,
            user_id=user_id,
            private=is_unseen,
            extra=response_fields(body.get("response_url") or "", joined=channel.joined),
        )
        # These have no id of their own, but no two are alike unless one is a repeat.
        message_id = sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:24]
        return Message(id=message_id, sender=sender, address=address, text=said.strip())

    async def _place(self, event: Json, envelope: Json, max_age_seconds: float) -> Place:
        channel_id, thread = event["channel"], event.get("thread_ts") or ""
        if _is_dm(event):
            space = (await self._workspace.me()).team_id
            return Place(platform="slack", space=space, channel=channel_id, thread=thread)
        channel = await self._workspace.channel(channel_id, max_age_seconds)
        place = await self._place_in(channel_id, thread or event["ts"], channel)
        # The event is newer than any look-up, and is all there is when that failed.
        if envelope.get("is_ext_shared_channel"):
            return place.model_copy(update={"visibility": "shared"})
        if place.visibility == "open" and event.get("channel_type") in ("group", "mpim"):
            return place.model_copy(update={"visibility": "private"})
        return place

    async def _place_in(self, channel_id: str, thread: str, channel: Channel) -> Place:
        return Place(
            platform="slack",
            kind="dm" if channel_id.startswith("D") else "thread" if thread else "channel",
            space=(await self._workspace.me()).team_id,
            channel=channel_id,
            thread=thread,
            visibility=channel.visibility,
            name=channel.name,
        )

    async def _decoded(self, mrkdwn: str) -> str:
        return text.decoded(mrkdwn, await self._workspace.names_in(mrkdwn))

    async def _quoted(self, forwards: list[Json]) -> Remark | None:
        """Forwarded or linked messages, which are the nearest that Slack has to a reply."""
        if not forwards:
            return None
        first, *others = forwards
        said = "\n".join([content.forwarded_text(first), *map(content.forwarded, others)])
        return Remark(
            id=str(first.get("ts") or ""),
            user_id=first.get("author_id") or "",
            name=first.get("author_name") or "",
            text=await self._decoded(said.strip()),
            link=first.get("from_url") or "",
        )

    async def _root_in_dm(self, event: Json) -> Remark | None:
        """A DM is one conversation, in which a thread is a way to reply to one message."""
        if not _is_dm(event) or event.get("thread_ts", event["ts"]) == event["ts"]:
            return None
        place = Place(platform="slack", channel=event["channel"], thread=event["thread_ts"])
        with suppress(CorvidError, TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                page = await self._web.conversations_replies(
                    channel=place.channel, ts=place.thread, limit=1
                )
                root = [one for one in page.get("messages") or [] if one["ts"] == place.thread]
                return next(iter(await as_remarks(self._workspace, place, root[:1])), None)
        return Remark(id=place.thread, user_id="", name="someone", text=UNREAD_MESSAGE)

    async def _attachment(self, file: Json) -> Attachment:
        if file.get("file_access") == "check_file_info":  # Slack Connect sends only the id
            with suppress(CorvidError, TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    file = (await self._web.files_info(file=file["id"])).get("file") or file
        return attachment_of(file)


def privately(message: Message) -> Message:
    address = message.address.model_copy(update={"private": True})
    return message.model_copy(update={"address": address})


def edited_at(message: Json) -> datetime | None:
    """Deleting a message's file leaves no time of editing, so each counts as a moment later."""
    deleted = sum(file.get("mode") == "tombstone" for file in message.get("files") or [])
    if not (deleted or message.get("edited")):
        return None
    return spoken_at(message.get("edited") or message) + timedelta(microseconds=deleted)


def _is_dm(event: Json) -> bool:
    return event.get("channel_type") == "im" or str(event["channel"]).startswith("D")


def _home_team(event: Json) -> str:
    return str(event.get("user_team") or event.get("team") or "")
