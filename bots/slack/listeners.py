"""Hands what Slack sends to the assistant. Bolt acknowledges once a listener has returned."""

import asyncio
import logging
from collections.abc import Coroutine
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from cachetools import TTLCache
from slack_bolt.async_app import AsyncAck

from bots.slack import blocks
from bots.slack.commands import invocation_of
from bots.slack.errors import BOT_TOKEN_FIX
from bots.slack.history import SPOKEN_SUBTYPES
from bots.slack.outlet import SlackOutlet
from bots.slack.translate import edited_at, privately
from bots.slack.web import Json
from bots.slack.workspace import RECENT
from core.app.assistant import Assistant
from core.chat.commands.admin import names_a_person
from core.chat.commands.running import typed_command
from core.chat.intake.catching_up import CatchUp
from core.chat.intake.stopping import stop_in_thread
from core.history import indexing
from core.store import documents
from core.types.messages import Address, Message, Place

log = logging.getLogger(__name__)

_ACK_SECONDS = 2.5
_SLACKBOT = "USLACKBOT"
_CONVERSIONS = {"channel_convert_to_private", "channel_convert_to_public"}
_NOT_TAKEN = "Something went wrong, and I couldn't take that. Please try again in a moment."


class Listeners:
    def __init__(self, assistant: Assistant, outlet: SlackOutlet, catch_up: CatchUp) -> None:
        self._assistant = assistant
        self._agent_view = outlet.agent_view
        self._workspace = outlet.workspace
        self._reader = outlet.reader
        self._translator = outlet.translator
        self._catch_up = catch_up
        self._channel_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        # The core stores a mention's twin events once, but when it cannot store anything it
        # would apologise for each.
        self._taken: TTLCache[tuple[str, bool], bool] = TTLCache(maxsize=1000, ttl=60)
        self._interactions: set[asyncio.Task[bool]] = set()

    async def on_event(self, event: Json, body: Json) -> None:
        """An error here withholds the acknowledgement, so Slack sends the event again."""
        match event["type"]:
            case "message" | "app_mention":
                await self._on_message(event, body)
            case "channel_deleted" | "group_deleted":
                await self._assistant.place_deleted(
                    await self._translator.channel(event["channel"])
                )
            case "channel_shared" | "channel_unshared" | "channel_left" | "group_left":
                await self._on_channel_change(event)
            case "member_joined_channel" | "member_left_channel":
                await self._assistant.membership_changed("slack", event["user"])
            case "subteam_members_changed":
                self._workspace.groups_changed()
                for user_id in (*event.get("added_users", []), *event.get("removed_users", [])):
                    await self._assistant.membership_changed("slack", user_id)
            case "user_change" | "team_join":
                await self._on_user_change(event["user"])
            case "agent_session_stopped":
                await self._on_stop_button(event)
            case "app_home_opened" if event.get("tab") == "messages":
                await self._suggest_prompts(event)
            case "app_uninstalled":
                detail = f"The Slack app was uninstalled. Install it again. {BOT_TOKEN_FIX}"
                self._assistant.services.health.report("slack", False, detail)

    async def on_missed(self, found: Json) -> None:
        """A message that was read back from its channel."""
        if await self._is_human(found):
            message = await self._translator.message(found, {})
            if await self._catch_up.is_missed(message):
                await self._take(message)

    async def on_command(self, ack: AsyncAck, body: Json) -> None:
        deadline = asyncio.get_running_loop().time() + _ACK_SECONDS
        message = await self._translator.command(body)
        asked = invocation_of(message.text, self._assistant.commands)
        if names_a_person(asked.name, asked.argument):
            asked = invocation_of(body["text"], self._assistant.commands)
        if asked.private:
            message = privately(message)
        command = self._assistant.command(asked.name, asked.argument, message)
        if not await self._hand_over(command, deadline):
            await ack(_NOT_TAKEN)
        elif message.address.private:
            await ack()
        else:  # shows the channel the question that it is about to see answered
            await ack({"response_type": "in_channel"})

    async def on_press(self, ack: AsyncAck, body: Json, action: Json) -> None:
        deadline = asyncio.get_running_loop().time() + _ACK_SECONDS
        message = await self._translator.press(body)
        press = self._assistant.press(blocks.action_of(action), action.get("value", ""), message)
        if await self._hand_over(press, deadline):
            await ack()  # without it, Slack shows the presser a warning

    async def _hand_over(self, work: Coroutine[Any, Any, object], deadline: float) -> bool:
        """False if it failed. Slack never resends these, so slow work goes on after the ack."""
        task = asyncio.create_task(_succeeds(work))
        self._interactions.add(task)
        task.add_done_callback(self._interactions.discard)
        await asyncio.wait([task], timeout=deadline - asyncio.get_running_loop().time())
        return task.result() if task.done() else True

    async def _on_message(self, event: Json, body: Json) -> None:
        subtype, changed = event.get("subtype"), event.get("message") or {}
        if subtype in _CONVERSIONS:
            await self._on_channel_change(event)
        elif subtype == "message_deleted":
            await self._on_deletion(event, event["deleted_ts"])
        elif changed.get("subtype") == "tombstone":  # a deleted message that has replies
            await self._on_deletion(event, changed["ts"])
        elif subtype == "message_changed":
            if await self._is_human(changed) and _was_rewritten(event):
                where = {key: event.get(key) for key in ("channel", "channel_type")}
                await self._on_words(changed | where, body, is_edit=True)
        elif await self._is_human(event):
            await self._on_words(event, body, is_edit=False)
        await self._index(event, changed or event)

    async def _index(self, event: Json, said: Json) -> None:
        """Apps' messages too, since an alert is often what people go on to discuss."""
        me, place = await self._workspace.me(), whole_channel(event["channel"])
        is_spoken = said.get("subtype") in SPOKEN_SUBTYPES and event["type"] == "message"
        if is_spoken and place.kind != "dm" and not me.wrote(said):
            channel = await self._workspace.channel(place.channel, RECENT)
            about = {"space": me.team_id, "name": channel.name, "visibility": channel.visibility}
            place = place.model_copy(update=about)
            async with self._lock(place.channel):
                translate = partial(self._reader.translated, place, [said])
                await indexing.message_seen(self._assistant.services, place, translate)

    async def _on_words(self, event: Json, body: Json, *, is_edit: bool) -> None:
        # Look-ups overlap, but a channel's messages are committed in the order that they came.
        translation = asyncio.create_task(self._translator.message(event, body))
        async with self._lock(event["channel"]):
            message = await translation
            await self._catch_up.before_event(whole_channel(event["channel"]), message.called)
            if is_edit:
                await self._assistant.message_edited(message)
            if not is_edit or await self._assistant.calls_anew(message):
                await self._take(message)

    async def _take(self, message: Message) -> None:
        twin_key = (message.ref, message.called)
        if twin_key in self._taken:
            return
        message = self._catch_up.dated(message)
        threaded = await self._in_agent_thread(message)
        if not await self._assistant.accept(threaded or message) and threaded:
            await self._agent_view.show_working(threaded.address, False)
        self._taken[twin_key] = True

    async def _in_agent_thread(self, message: Message) -> Message | None:
        """The agent view answers a DM in a thread, since only a thread can have a status."""
        place = message.place
        if place.kind != "dm" or place.thread or typed_command(self._assistant.services, message):
            return None
        thread = place.model_copy(update={"thread": message.id})
        address = message.address.model_copy(update={"place": thread})
        if not await self._agent_view.show_working(address, True):
            return None
        return message.model_copy(update={"address": address})

    async def _on_stop_button(self, event: Json) -> None:
        """Slack leaves the status for the app to clear, which a turn does as it ends."""
        services, user_id = self._assistant.services, event["user"]
        thread = {"thread": event.get("thread_ts") or ""}
        place = whole_channel(event["channel"]).model_copy(update=thread)
        now = services.clock.now()
        if await services.db.call(stop_in_thread, f"slack:{user_id}", place, now):
            services.work.wake()
        else:
            await self._agent_view.show_working(Address(place=place, user_id=user_id), False)

    async def _suggest_prompts(self, event: Json) -> None:
        services, place = self._assistant.services, whole_channel(event["channel"])
        sender = await self._workspace.sender(event["user"], "", RECENT)
        caller = await services.directory.caller(sender, place, widen=False)
        if not caller.refusal:
            tools = {tool.name for tool in services.tools.available(caller)}
            if not await services.db.call(documents.listing, caller.scope.documents):
                tools.discard("search_docs")
            await self._agent_view.suggest(place.channel, tools)

    async def _on_deletion(self, event: Json, ts: str) -> None:
        place = whole_channel(event["channel"])
        async with self._lock(place.channel):
            await self._catch_up.before_event(place, True)
            await self._assistant.message_deleted(place, ts)

    async def _on_channel_change(self, event: Json) -> None:
        place = await self._translator.channel(event["channel"])
        # A look-up can lag behind the event, so news that narrows an audience is taken as given.
        if event["type"] == "channel_shared":
            place = place.model_copy(update={"visibility": "shared"})
        elif event.get("subtype") == "channel_convert_to_private" and place.visibility == "open":
            place = place.model_copy(update={"visibility": "private"})
        await self._assistant.place_changed(place)

    async def _on_user_change(self, user: Json) -> None:
        self._workspace.user_changed(user["id"])
        if user.get("deleted"):
            space = (await self._workspace.me()).team_id
            await self._assistant.person_left("slack", user["id"], space)
        else:
            await self._assistant.person_joined("slack", user["id"])
            await self._assistant.membership_changed("slack", user["id"])

    async def _is_human(self, message: Json) -> bool:
        me = await self._workspace.me()
        is_spoken = message.get("subtype") in SPOKEN_SUBTYPES - {"bot_message"}
        is_app = message.get("bot_id") or message.get("user") in (None, me.user_id, _SLACKBOT)
        return is_spoken and not is_app

    def _lock(self, channel_id: str) -> asyncio.Lock:
        return self._channel_locks.setdefault(channel_id, asyncio.Lock())


def whole_channel(channel_id: str) -> Place:
    """As much of a place as its id tells."""
    is_dm = channel_id.startswith("D")
    return Place(platform="slack", kind="dm" if is_dm else "channel", channel=channel_id)


def _was_rewritten(event: Json) -> bool:
    """Slack also reports a link's preview, and a thread's new reply, as a change."""
    now, before = event["message"], event.get("previous_message")
    if before is None:
        return "edited" in now
    return bool(now.get("text") != before.get("text") or edited_at(now) != edited_at(before))


async def _succeeds(work: Coroutine[Any, Any, object]) -> bool:
    try:
        await work
    except Exception:
        log.exception("A Slack command or button failed")
        return False
    return True
