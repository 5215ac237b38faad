"""Finds the messages that were sent while Slack could not reach Corvid."""

from collections.abc import AsyncIterator
from datetime import timedelta

from bots.slack.errors import Refused
from bots.slack.history import spoken_at
from bots.slack.listeners import Listeners, whole_channel
from bots.slack.web import PAGE_SIZE, Json, WebApi, next_cursor, paged
from core.chat.intake.catching_up import Gap
from core.types.messages import Place

_KINDS = "im,mpim,private_channel,public_channel"
# Slack cannot list new replies. They are looked for under a channel's latest roots, and in the
# threads where Corvid was lately asked.
_LATEST_ROOTS = 999
_FOLLOWED_FOR = timedelta(days=7)


class MissedOnSlack:
    def __init__(self, web: WebApi, listeners: Listeners) -> None:
        self._web = web
        self._listeners = listeners

    async def places(self, gap: Gap) -> AsyncIterator[Place]:
        used = dict.fromkeys(row.place["channel"] for row in gap.used)
        for channel in used:
            yield whole_channel(channel)
        for found in sorted(await self._conversations(), key=lambda one: not one.get("is_im")):
            if found["id"] not in used and not found.get("is_user_deleted"):
                yield whole_channel(found["id"])

    async def replay(self, place: Place, gap: Gap) -> None:
        since = gap.read_from.timestamp()
        found = await self._roots(place.channel, gap)
        threads = {ts for ts, root in found.items() if float(root.get("latest_reply", 0)) >= since}
        threads |= {
            row.place["thread"]
            for row in gap.used
            if row.place["channel"] == place.channel and row.sent_at > gap.until - _FOLLOWED_FOR
        } - {"", *found}
        for thread in threads:
            found |= await self._replies(place.channel, thread, gap)
        for message in sorted(found.values(), key=spoken_at):
            if float(message["ts"]) >= since:
                await self._listeners.on_missed(message | {"channel": place.channel})

    async def _conversations(self) -> list[Json]:
        options = {"types": _KINDS, "exclude_archived": True}
        try:
            return [
                one async for one in paged(self._web.users_conversations, "channels", **options)
            ]
        except Refused:  # the longer way round: every channel, joined or not
            listed = paged(self._web.conversations_list, "channels", **options)
            return [one async for one in listed if one.get("is_member") or one.get("is_im")]

    async def _roots(self, channel: str, gap: Gap) -> dict[str, Json]:
        roots: dict[str, Json] = {}
        cursor = None
        while True:
            page = await self._web.conversations_history(
                channel=channel, limit=_LATEST_ROOTS, cursor=cursor
            )
            messages: list[Json] = page.get("messages") or []
            roots |= {message["ts"]: message for message in messages}
            has_passed = messages and spoken_at(messages[-1]) < gap.read_from
            if has_passed or not (cursor := next_cursor(page)):
                return roots
            await gap.pace.wait()

    async def _replies(self, channel: str, thread: str, gap: Gap) -> dict[str, Json]:
        replies: dict[str, Json] = {}
        cursor, oldest = None, f"{gap.read_from.timestamp():.6f}"
        while True:
            await gap.pace.wait()
            try:
                page = await self._web.conversations_replies(
                    channel=channel, ts=thread, oldest=oldest, limit=PAGE_SIZE, cursor=cursor
                )
            except Refused:
                return replies
            replies |= {message["ts"]: message for message in page.get("messages") or []}
            if not (cursor := next_cursor(page)):
                return replies
