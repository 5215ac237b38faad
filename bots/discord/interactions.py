"""The core's commands as slash commands, and its buttons' presses."""

import logging
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import discord
from discord import AppCommandOptionType as OptionType
from discord.http import Route

from bots.discord import render
from bots.discord.gateway import Backoff
from bots.discord.places import bare_place, sender_of
from bots.discord.rest import CALL_FAILURES, describe_failure, is_final
from bots.discord.targets import token_fields
from bots.discord.text import attachment, remark_of, spell_out
from bots.discord.translate import Translator
from core.plugin.feature import Command
from core.types.messages import Address, Attachment, Message

if TYPE_CHECKING:
    from core.app.assistant import Assistant

log = logging.getLogger(__name__)

DESCRIPTION_LIMIT = 100
IN_SERVERS_AND_DMS = [0, 1]
THINKING = discord.InteractionResponseType.deferred_channel_message.value
EPHEMERAL = discord.MessageFlags(ephemeral=True).value


async def register(client: discord.Client, commands: Iterable[Command]) -> None:
    """Replace the application's slash commands, trying until Discord gives a firm answer."""
    definitions: list[Any] = [_definition(command) for command in commands]
    assert client.application_id
    backoff = Backoff()
    while True:
        try:
            await client.http.bulk_upsert_global_commands(client.application_id, definitions)
            return
        except CALL_FAILURES as error:
            log.warning("Discord did not take the slash commands (%s)", describe_failure(error))
            if isinstance(error, discord.HTTPException) and is_final(error):
                return
        await backoff.wait()


def _definition(command: Command) -> dict[str, Any]:
    options = []
    if command.argument:
        name = "question" if command.name == "ask" else "text"
        required = not (command.argument.startswith("[") or command.takes_attachment)
        options.append(_option(OptionType.string, name, command.argument, required))
    if command.takes_attachment:
        options.append(_option(OptionType.attachment, "file", "A file to go with it"))
    if command.public:
        options.append(_option(OptionType.boolean, "private", "Only you see the answer"))
    return {
        "type": discord.AppCommandType.chat_input.value,
        "name": command.name,
        "description": command.description[:DESCRIPTION_LIMIT],
        "options": options,
        "contexts": IN_SERVERS_AND_DMS,
    }


def _option(kind: OptionType, name: str, about: str, required: bool = False) -> dict[str, Any]:
    description = about[:DESCRIPTION_LIMIT]
    return {"type": kind.value, "name": name, "description": description, "required": required}


class Request:
    """One use of a slash command or a button."""

    def __init__(self, interaction: discord.Interaction, commands: Mapping[str, Command]) -> None:
        self._interaction = interaction
        self._data = cast(dict[str, Any], interaction.data or {})
        self._options = self._data.get("options") or []
        self._is_press = interaction.type is discord.InteractionType.component
        command = None if self._is_press else commands.get(self._data["name"])
        hidden = any(o["name"] == "private" and o.get("value") for o in self._options)
        self._private = hidden or not (command and command.public)

    async def acknowledge(self) -> None:
        """Due within three seconds, so it comes before any lookup or database call.

        The first reply fills its placeholder, and so can be read back after a crash.
        """
        interaction = self._interaction
        body: dict[str, Any] = {"type": THINKING}
        if self._private:
            body["data"] = {"flags": EPHEMERAL}
        route = Route(
            "POST",
            "/interactions/{webhook_id}/{webhook_token}/callback",
            webhook_id=interaction.id,
            webhook_token=interaction.token,
        )
        try:
            await interaction.client.http.request(route, json=body)
        except CALL_FAILURES as error:
            # The reply then finds its token dead, and goes to the channel or by DM.
            log.warning("Discord refused an acknowledgement (%s)", describe_failure(error))

    async def message(self, translator: Translator) -> Message:
        interaction, pressed = self._interaction, self._interaction.message
        assert interaction.channel_id and interaction.client.user
        room = await translator.room(interaction.guild_id, interaction.channel_id)
        return Message(
            id=str(interaction.id),
            sender=sender_of(interaction.user, interaction.guild_id),
            address=Address(
                place=room.place
                if room
                else bare_place(interaction.guild_id, interaction.channel_id),
                user_id=str(interaction.user.id),
                private=self._private,
                extra=token_fields(interaction, self._private),
            ),
            text=spell_out(self._argument, interaction.guild, self._people),
            attachments=self._attachments,
            replied_to=remark_of(pressed, interaction.client.user.id) if pressed else None,
            sees_history=not (room and room.hides_history_from(interaction.user)),
        )

    async def hand_to(self, assistant: "Assistant", message: Message) -> None:
        if self._is_press:
            await assistant.press(*render.pressed(self._data["custom_id"]), message)
            return
        name = self._data["name"]
        command = assistant.commands.get(name)
        # An admin's command names people, roles and channels by id, and a mention holds one.
        await assistant.command(
            name, self._argument if command and command.admin else message.text, message
        )

    @property
    def _argument(self) -> str:
        typed = (o["value"] for o in self._options if o["type"] == OptionType.string.value)
        return " ".join(typed).strip()

    @property
    def _people(self) -> dict[int, str]:
        users = self._data.get("resolved", {}).get("users", {})
        return {int(id): user.get("global_name") or user["username"] for id, user in users.items()}

    @property
    def _attachments(self) -> tuple[Attachment, ...]:
        files = self._data.get("resolved", {}).get("attachments", {}).values()
        return tuple(
            attachment(file["filename"], file["url"], file.get("content_type"), file["size"])
            for file in files
        )
