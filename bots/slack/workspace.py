"""Who and what is in the workspace. A failed look-up never stops a reply; it narrows rights."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bots.slack.cache import Cache
from bots.slack.errors import Refused, Unavailable
from bots.slack.text import mentioned_users, unnamed_channels
from bots.slack.web import Json, WebApi, paged
from core.types.messages import Place, Sender, Standing, Visibility

NOW = 0.0
RECENT = 60.0
_HOUR = 3600.0
_EVERY_GROUP = ""
_MAX_NAMED = 50  # each costs a call, and Slack allows about 100 of a kind in a minute


@dataclass(frozen=True)
class Installation:
    """Corvid's own account."""

    user_id: str
    bot_id: str
    team_id: str
    enterprise_id: str
    team_name: str
    url: str
    scopes: frozenset[str] | None  # None if Slack did not say

    def wrote(self, message: Json) -> bool:
        return message.get("user") == self.user_id or message.get("bot_id") == self.bot_id


@dataclass(frozen=True)
class Channel:
    name: str = ""
    visibility: Visibility = "private"
    joined: bool = False
    hidden: bool = False  # deleted, or private and without Corvid

    @property
    def is_unknown(self) -> bool:
        return self == Channel()


class Workspace:
    def __init__(self, web: WebApi) -> None:
        self._web = web
        self._installation: Installation | None = None
        self._users = Cache(self._fetch_user, keep_seconds=24 * _HOUR)
        self._channels = Cache(self._fetch_channel, keep_seconds=5 * RECENT)
        self._groups = Cache(self._fetch_groups, keep_seconds=5 * RECENT)
        self._dms = Cache(self._open_dm, keep_seconds=24 * _HOUR)

    async def me(self) -> Installation:
        if self._installation is None:
            answer = await self._web.auth_test()
            self._installation = Installation(
                user_id=answer.get("user_id") or "",
                bot_id=answer.get("bot_id") or "",
                team_id=answer.get("team_id") or "",
                enterprise_id=answer.get("enterprise_id") or "",
                team_name=answer.get("team") or "the workspace",
                url=(answer.get("url") or "https://slack.com").rstrip("/"),
                scopes=granted_scopes(answer),
            )
        return self._installation

    async def sender(self, user_id: str, team_id: str, max_age_seconds: float) -> Sender:
        """The author of an event, which says that they belong to `team_id`."""
        user, roles = await asyncio.gather(
            self._users.best_effort(user_id, max_age_seconds), self._roles(user_id)
        )
        sender = await self._sender(user_id, {"team_id": team_id, **(user or {})}, roles)
        return sender.model_copy(update={"verified": user is not None})

    async def account(self, user_id: str) -> Sender | None:
        """Raises if Slack cannot say, so that an outage is not taken for a departure."""
        try:
            user = await self._users.get(user_id, NOW)
        except Refused as refusal:
            if refusal.code in ("user_not_found", "user_not_visible"):
                return None
            raise
        if user.get("deleted"):
            return None
        return await self._sender(user_id, user, await self._roles(user_id))

    async def user(self, user_id: str) -> Json:
        return await self._users.get(user_id, RECENT)

    async def names(self, user_ids: Iterable[str]) -> dict[str, str]:
        """The names of those who could be looked up."""
        wanted = list(set(user_ids))
        users = await asyncio.gather(*(self._users.best_effort(one, _HOUR) for one in wanted))
        return {
            one: name for one, user in zip(wanted, users, strict=True) if (name := name_of(user))
        }

    async def names_in(self, mrkdwn: str) -> dict[str, str]:
        """The names of the people and channels that a text mentions by id alone, up to a bound."""
        ids = unnamed_channels(mrkdwn)[:_MAX_NAMED]
        people, channels = await asyncio.gather(
            self.names(mentioned_users(mrkdwn)[:_MAX_NAMED]),
            asyncio.gather(*(self.channel(one, RECENT) for one in ids)),
        )
        # A private channel's name is itself private.
        named = zip(ids, channels, strict=True)
        return people | {one: found.name for one, found in named if found.visibility == "open"}

    async def channel(self, channel_id: str, max_age_seconds: float) -> Channel:
        return await self._channels.best_effort(channel_id, max_age_seconds) or Channel()

    async def describe(self, place: Place) -> Place | None:
        if place.kind == "dm":
            return place
        channel = await self.channel(place.channel, NOW)
        if channel.hidden:
            return None
        if channel.is_unknown:
            raise Unavailable("Slack did not say who can read the channel.")
        name = channel.name or place.name
        return place.model_copy(update={"visibility": channel.visibility, "name": name})

    async def can_read(self, user_id: str, place: Place) -> bool:
        try:
            account, channel = await asyncio.gather(
                self.account(user_id), self.channel(place.channel, NOW)
            )
            if account is None:
                return False
            if account.standing == "member" and channel.visibility == "open":
                return True
            async for member in paged(
                self._web.conversations_members, "members", channel=place.channel
            ):
                if member == user_id:
                    return True
        except Refused:
            pass
        return False

    async def dm_with(self, user_id: str) -> str:
        return await self._dms.get(user_id, 24 * _HOUR)

    def user_changed(self, user_id: str) -> None:
        self._users.drop(user_id)

    def channel_changed(self, channel_id: str) -> None:
        self._channels.drop(channel_id)

    def groups_changed(self) -> None:
        self._groups.drop(_EVERY_GROUP)

    async def _sender(self, user_id: str, user: Json, roles: tuple[str, ...]) -> Sender:
        me = await self.me()
        return Sender(
            platform="slack",
            user_id=user_id,
            name=name_of(user) or user_id,
            space=me.team_id,
            standing=standing_of(user, me),
            roles=roles,
            timezone=user.get("tz") or None,
        )

    async def _roles(self, user_id: str) -> tuple[str, ...]:
        groups = await self._groups.best_effort(_EVERY_GROUP, RECENT) or []
        return tuple(group["id"] for group in groups if user_id in (group.get("users") or []))

    async def _fetch_user(self, user_id: str) -> Json:
        return (await self._web.users_info(user=user_id)).get("user") or {}

    async def _fetch_groups(self, _: str) -> list[Json]:
        try:
            return (await self._web.usergroups_list(include_users=True)).get("usergroups") or []
        except Refused:
            return []  # free plans have no user groups

    async def _fetch_channel(self, channel_id: str) -> Channel:
        try:
            answer = await self._web.conversations_info(channel=channel_id)
        except Refused as refusal:
            return Channel(hidden=refusal.not_invited)
        channel: Json = answer.get("channel") or {}
        return Channel(
            name=channel.get("name") or "",
            visibility=visibility_of(channel),
            joined=any(channel.get(flag) for flag in ("is_member", "is_im", "is_mpim")),
        )

    async def _open_dm(self, user_id: str) -> str:
        # A post to a user's id also reaches their DM, though no other method takes one.
        try:
            answer = await self._web.conversations_open(users=user_id)
        except Refused:
            return user_id
        return str((answer.get("channel") or {}).get("id") or user_id)


def granted_scopes(answer: AsyncSlackResponse) -> frozenset[str] | None:
    scopes = answer.headers.get("x-oauth-scopes")
    return frozenset(scopes.replace(" ", "").split(",")) if scopes else None


def name_of(user: Json | None) -> str:
    user = user or {}
    profile = user.get("profile") or {}
    names = [profile.get("display_name"), profile.get("real_name"), user.get("real_name")]
    return str(next(filter(None, names), user.get("name") or ""))


def standing_of(user: Json, me: Installation) -> Standing:
    organisation = (user.get("enterprise_user") or {}).get("enterprise_id")
    is_colleague = bool(organisation) and organisation == me.enterprise_id
    is_from_elsewhere = bool(me.team_id) and (user.get("team_id") or me.team_id) != me.team_id
    if user.get("is_stranger") or user.get("deleted") or (is_from_elsewhere and not is_colleague):
        return "outsider"
    return "guest" if user.get("is_restricted") or user.get("is_ultra_restricted") else "member"


def visibility_of(channel: Json) -> Visibility:
    is_shared = channel.get("is_shared") and not channel.get("is_org_shared")
    if is_shared or channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"):
        return "shared"
    is_direct = channel.get("is_im") or channel.get("is_mpim")
    return "open" if channel.get("is_private") is False and not is_direct else "private"
