"""Reads Slack's channels and threads by period, a page at a time."""

import asyncio
import re
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from bots.slack import history, text
from bots.slack.cache import Cache
from bots.slack.errors import Refused
from bots.slack.files import attachment_of
from bots.slack.web import Json, WebApi, paged
from bots.slack.workspace import RECENT, Workspace, standing_of, visibility_of
from core.types.history import HistoryMessage, Page, Thread
from core.types.messages import Place

_LARGEST_PAGE = 999
_LOOK_BACK = 999  # older messages that are checked for new replies, which Slack cannot list
_FEW_PEOPLE = 25  # for more, the list of everyone takes fewer calls than asking about each
_LINK = re.compile(r"/archives/(?P<channel>[A-Z0-9]+)(?:/p(?P<seconds>\d{10})(?P<micro>\d{6}))?")


class SlackReader:
    reads_per_minute = 30  # of the 50 that Slack allows

    def __init__(self, web: WebApi, workspace: Workspace) -> None:
        self._web = web
        self._workspace = workspace
        self._everyone = Cache(self._fetch_everyone, keep_seconds=RECENT)

    async def channels(self, space: str, joined: bool = False) -> list[Place]:
        team = (await self._workspace.me()).team_id
        listed = paged(
            self._web.conversations_list, "channels", types="public_channel,private_channel"
        )
        return [
            Place(
                platform="slack",
                kind="channel",
                space=team,
                channel=one["id"],
                visibility=visibility_of(one),
                name=one.get("name") or "",
            )
            async for one in listed
            if one.get("is_member") or not joined
        ]

    async def locate(self, link: str) -> tuple[Place, str] | None:
        address = urlsplit(link)
        found = _LINK.match(address.path)
        if not found or not (address.hostname or "").endswith("slack.com"):
            return None
        ts = f"{found['seconds']}.{found['micro']}" if found["seconds"] else ""
        thread = parse_qs(address.query).get("thread_ts", [ts])[0]
        place = Place(
            platform="slack",
            kind="thread" if thread else "channel",
            space=(await self._workspace.me()).team_id,
            channel=found["channel"],
            thread=thread,
        )
        return place, ts

    def time_of(self, message_id: str) -> datetime:
        return _time(message_id)

    async def page(
        self,
        place: Place,
        since: datetime | None = None,
        until: datetime | None = None,
        before: str = "",
        limit: int = 100,
    ) -> Page:
        if place.thread:
            found = await self._thread(place, since, until)
            return Page(await self.translated(place, found))
        answer = await self._web.conversations_history(
            channel=place.channel,
            oldest=_ts(since.timestamp() - 1e-6) if since else None,
            latest=before or (_ts(until.timestamp()) if until else None),
            limit=min(limit, _LARGEST_PAGE),
        )
        found = (answer.get("messages") or [])[::-1]
        has_more = answer.get("has_more") or (answer.get("response_metadata") or {}).get(
            "next_cursor"
        )
        older = found[0]["ts"] if found and has_more else ""
        return Page(await self.translated(place, found), older, _threads_among(place, found))

    async def threads(
        self, channel: Place, since: datetime | None = None, until: datetime | None = None
    ) -> list[Thread]:
        threads, older, cursor = [], 0, None
        while older < _LOOK_BACK:
            answer = await self._web.conversations_history(
                channel=channel.channel,
                latest=_ts(until.timestamp()) if until else None,
                limit=_LARGEST_PAGE,
                cursor=cursor,
            )
            roots: list[Json] = answer.get("messages") or []
            older += sum(bool(since and _time(root["ts"]) < since) for root in roots)
            found = _threads_among(channel, roots)
            threads += [thread for thread in found if not (since and thread.last_at < since)]
            if not (cursor := (answer.get("response_metadata") or {}).get("next_cursor")):
                break
        return sorted(threads, key=lambda thread: thread.last_at, reverse=True)

    async def is_unsolved(self, thread: Place) -> bool:
        return False  # Slack has no forums

    async def is_open_to(self, source: Place, place: Place) -> bool:
        """A guest reads only the channels that they were added to."""
        guests = await self._guests_among(await self._members(place))
        return not guests or guests <= await self._members(source)

    async def translated(self, place: Place, found: list[Json]) -> list[HistoryMessage]:
        """Slack's records of messages, without its own notices and those that say nothing."""
        spoken = {one["ts"]: one for one in found if one.get("subtype") in history.SPOKEN_SUBTYPES}
        me = await self._workspace.me()
        remarks = await history.as_remarks(self._workspace, place, list(spoken.values()))
        return [
            HistoryMessage(**dict(remark) | details(spoken[remark.id], me.user_id, place.thread))
            for remark in remarks
        ]

    async def _thread(
        self, place: Place, since: datetime | None, until: datetime | None
    ) -> list[Json]:
        """Slack pages a thread from its start, so all of it is read."""
        try:
            found = {
                one["ts"]: one
                async for one in history.messages(self._web, place.channel, place.thread)
            }
        except Refused as refusal:
            if refusal.code == "thread_not_found":
                return []
            raise
        return [
            one
            for ts, one in found.items()
            if ts == place.thread
            or not ((since and _time(ts) < since) or (until and _time(ts) >= until))
        ]

    async def _members(self, place: Place) -> set[str]:
        members = paged(self._web.conversations_members, "members", channel=place.channel)
        return {member async for member in members}

    async def _guests_among(self, people: set[str]) -> set[str]:
        me = await self._workspace.me()
        if len(people) <= _FEW_PEOPLE:
            users = await asyncio.gather(*map(self._workspace.user, people))
        else:
            users = await self._everyone.get("", RECENT)
        members = {user.get("id") for user in users if standing_of(user, me) == "member"}
        deactivated = {user.get("id") for user in users if user.get("deleted")}
        return people - members - deactivated

    async def _fetch_everyone(self, _: str) -> list[Json]:
        return [user async for user in paged(self._web.users_list, "members")]


def details(message: Json, own_id: str, thread: str) -> Json:
    """The fields that a `HistoryMessage` has beyond a `Remark`."""
    edited = (message.get("edited") or {}).get("ts")
    return {
        "thread": message.get("thread_ts") or thread,
        "attachments": tuple(map(attachment_of, message.get("files") or [])),
        "edited_at": _time(edited) if edited else None,
        "calls_corvid": own_id in text.mentioned_users(message.get("text") or ""),
    }


def _threads_among(channel: Place, messages: list[Json]) -> list[Thread]:
    return [
        Thread(
            channel.model_copy(update={"kind": "thread", "thread": root["ts"]}),
            _time(root.get("latest_reply") or root["ts"]),
        )
        for root in messages
        if root.get("reply_count")
    ]


def _time(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


def _ts(seconds: float) -> str:
    return f"{max(seconds, 0):.6f}"
