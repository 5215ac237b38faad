"""Tells the core what happens on Discord."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any
from uuid import uuid4
from weakref import WeakValueDictionary

import discord

from bots.discord.access import permission_advice
from bots.discord.interactions import Request
from bots.discord.outlet import DiscordOutlet
from bots.discord.places import Room, bare_place
from bots.discord.reader import translated
from bots.discord.rest import CALL_FAILURES, LONGEST_WAIT_SECONDS
from bots.discord.servers import ServerWatch
from bots.discord.text import SPOKEN
from bots.discord.translate import Translator, guild_id_of
from core.base.errors import CorvidError
from core.chat.intake.accepting import CANNOT_STORE
from core.chat.intake.catching_up import CatchUp
from core.history import indexing
from core.store.database import DatabaseUnavailable
from core.types.history import HistoryMessage
from core.types.messages import Message
from core.types.outlet import Reply

if TYPE_CHECKING:
    from core.app.assistant import Assistant

log = logging.getLogger(__name__)

THREAD_NAME_LIMIT = 80
NOT_TAKEN = "I could not save your message, so I cannot answer it. Please try again shortly."
HANDLED = (discord.InteractionType.application_command, discord.InteractionType.component)


class Listener(discord.Client):
    def __init__(
        self, assistant: "Assistant", outlet: DiscordOutlet, catch_up: CatchUp, privileged: set[str]
    ) -> None:
        intents = discord.Intents(guilds=True, messages=True, **dict.fromkeys(privileged, True))
        super().__init__(
            intents=intents,
            max_messages=None,
            chunk_guilds_at_startup=False,
            member_cache_flags=discord.MemberCacheFlags.none(),
            max_ratelimit_timeout=LONGEST_WAIT_SECONDS,
        )
        self._assistant = assistant
        self._outlet = outlet
        self._catch_up = catch_up
        self._servers = assistant.services.directory.servers
        self._watch = ServerWatch(self, self._servers)
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._report_every_member_update()

    def _report_every_member_update(self) -> None:
        """The library reports this only for the members that it keeps, and it keeps none here."""
        parsers = self._connection.parsers
        parse = parsers["GUILD_MEMBER_UPDATE"]

        def parse_and_report(data: Any) -> None:
            self.dispatch("roles_changed", str(data["user"]["id"]))
            parse(data)

        parsers["GUILD_MEMBER_UPDATE"] = parse_and_report

    async def close(self) -> None:
        if waiting := self._connection._ready_task:  # or it would report to a closed client
            waiting.cancel()
        await super().close()

    @cached_property
    def translator(self) -> Translator:
        assert self.user
        return Translator(self._outlet.lookups, self.user.id)

    def _in_order(self, channel_id: int) -> asyncio.Lock:
        """Each event has its own task, so one that waits for a lookup could be overtaken."""
        return self._locks.setdefault(channel_id, asyncio.Lock())

    @asynccontextmanager
    async def _owning_up(self, message: Message) -> AsyncIterator[None]:
        """Discord never resends an event, so the sender must hear if theirs was not stored."""
        try:
            yield
        except Exception as error:
            log.exception("Could not take a Discord message")
            if message.called:
                text = str(error) if isinstance(error, CorvidError) else NOT_TAKEN
                text = CANNOT_STORE if isinstance(error, DatabaseUnavailable) else text
                with suppress(CorvidError, *CALL_FAILURES):
                    await self._outlet.post(message.address, Reply(text), uuid4().hex[:20])

    async def on_connect(self) -> None:
        await self._watch.connected()

    async def on_ready(self) -> None:
        await self._watch.meet()

    async def on_guild_join(self, _: discord.Guild) -> None:
        await self._watch.meet()
        self._assistant.services.work.wake()

    async def on_message(self, source: discord.Message) -> None:
        async with self._in_order(source.channel.id):
            if is_from_a_person(source):
                message = await self.translator.message(source)
                await self._catch_up.before_event(message.place, message.called)
                await self.take(source, message)
            await self._index(source)

    async def take(self, source: discord.Message, message: Message) -> None:
        # Without the Message Content intent, what is not meant for the bot arrives blank.
        if message.called or message.text or message.attachments:
            async with self._owning_up(message):
                await self._watch.meet(guild_id_of(source))
                await self._assistant.accept(await self._into_new_thread(source, message))

    async def _index(self, source: discord.Message) -> None:
        """Other bots' messages too, since an alert is often what people go on to discuss."""
        assert self.user
        own_id, is_own = self.user.id, source.author.id == self.user.id
        room = not is_own and await self.translator.room(guild_id_of(source), source.channel.id)
        if room:
            place, heading = room.place, room.heading

            async def translate() -> list[HistoryMessage]:
                return translated([source], own_id, place.thread, heading)

            await indexing.message_seen(self._assistant.services, place, translate)

    async def _into_new_thread(self, source: discord.Message, message: Message) -> Message:
        channel = source.channel
        if not (
            self._assistant.services.settings.discord.threads
            and isinstance(channel, discord.TextChannel)
            and await self._servers.serves(message.place)
            and await self._assistant.wants(message)
        ):
            return message
        name = " ".join(message.text.split())[:THREAD_NAME_LIMIT] or message.sender.name
        try:
            thread = await source.create_thread(name=name)
        except CALL_FAILURES as error:
            if isinstance(error, discord.Forbidden):
                log.warning("%s", permission_advice(["create_public_threads"], f"#{channel.name}"))
            return message
        moved = {"place": Room(channel, thread).place, "reply_to": ""}
        return message.model_copy(update={"address": message.address.model_copy(update=moved)})

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type not in HANDLED:
            return
        request = Request(interaction, self._assistant.commands)
        await request.acknowledge()
        message = await request.message(self.translator)
        await self._catch_up.before_event(message.place, False)
        async with self._owning_up(message):
            await self._watch.meet(interaction.guild_id)
            await request.hand_to(self._assistant, message)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        # A link's preview arrives as an update too, with no time of editing.
        if is_from_a_person(event.message) and event.message.edited_at:
            async with self._in_order(event.channel_id):
                message = await self.translator.message(event.message)
                await self._assistant.message_edited(message)
                if await self._assistant.calls_anew(message):
                    await self.take(event.message, message)
        if event.message.edited_at:
            async with self._in_order(event.channel_id):
                await self._index(event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._report_deleted(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._report_deleted(event.guild_id, event.channel_id, event.message_ids)

    async def _report_deleted(
        self, guild_id: int | None, channel_id: int, message_ids: Iterable[int]
    ) -> None:
        async with self._in_order(channel_id):
            place = await self.translator.place(guild_id, channel_id)
            await self._catch_up.before_event(place, True)
            await self._assistant.messages_deleted(place, map(str, message_ids))

    async def on_guild_channel_update(self, _: object, channel: discord.abc.GuildChannel) -> None:
        await self._assistant.place_changed(Room(channel).place)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._assistant.place_deleted(Room(channel).place)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        is_private = event.thread_type is discord.ChannelType.private_thread
        place = bare_place(event.guild_id, event.thread_id if is_private else event.parent_id)
        thread = {"kind": "thread", "thread": str(event.thread_id)}
        await self._assistant.place_deleted(place.model_copy(update=thread))

    async def on_guild_role_update(self, before: discord.Role, after: discord.Role) -> None:
        if before.permissions != after.permissions:
            await self._report_channels_of(after.guild)

    async def on_guild_role_delete(self, role: discord.Role) -> None:
        await self._report_channels_of(role.guild)

    async def _report_channels_of(self, guild: discord.Guild) -> None:
        for channel in list(guild.channels):
            await self._assistant.place_changed(Room(channel).place)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        for channel in list(guild.channels):
            await self._assistant.place_changed(bare_place(guild.id, channel.id))

    async def on_roles_changed(self, user_id: str) -> None:
        await self._assistant.membership_changed("discord", user_id)

    async def on_raw_thread_member_remove(self, event: discord.RawThreadMembersUpdate) -> None:
        for user_id in event.data.get("removed_member_ids", []):
            await self._assistant.membership_changed("discord", str(user_id))

    async def on_member_join(self, member: discord.Member) -> None:
        if await self._servers.serves(bare_place(member.guild.id, 0)):
            await self._assistant.person_joined("discord", str(member.id))

    async def on_raw_member_remove(self, event: discord.RawMemberRemoveEvent) -> None:
        await self._assistant.person_left("discord", str(event.user.id), str(event.guild_id))


def is_from_a_person(message: discord.Message) -> bool:
    return not (message.author.bot or message.webhook_id) and message.type in SPOKEN
