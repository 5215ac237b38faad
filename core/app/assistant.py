"""The one door to the core, for every platform."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Self

from core.access import rules
from core.app.services import Services
from core.base.errors import CorvidError
from core.chat.commands.running import all_commands, run_command, run_press, typed_command
from core.chat.intake import attention
from core.chat.intake.admission import cleaned, new_turn_id, queue_command, queue_turn
from core.chat.intake.changes import PlatformChanges
from core.chat.intake.limits import TooMany
from core.chat.turns.watching import watching
from core.plugin.feature import Command
from core.store import people
from core.store.database import DatabaseUnavailable
from core.types.events import Answer, Done, Event
from core.types.messages import CHAT_PLATFORMS, Message
from core.types.outlet import Reply
from core.types.turn import TurnOptions
from core.work.dispatcher import Takes

log = logging.getLogger(__name__)

_CANNOT_STORE = "I can't take messages just now: my database is full or away. Please try later."


class Assistant(PlatformChanges):
    """`accept`, `command` and `press` commit work and return; the reply comes by an outlet.

    `respond` and `ask` are for callers that wait for the answer.
    """

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.services = services

    @property
    def commands(self) -> dict[str, Command]:
        return all_commands(self.services)

    @asynccontextmanager
    async def running(self, takes: Takes = "all") -> AsyncIterator[Self]:
        """Run the work table, or the part of it that this process `takes`."""
        services = self.services
        await services.live_settings.refresh()
        async with services.mcp_servers(wait_seconds=30 if takes == "own" else 5) as servers:
            tasks = [
                asyncio.create_task(services.live_settings.follow(servers.reconcile)),
                asyncio.create_task(services.dispatcher(takes).run()),
            ]
            try:
                yield self
            finally:
                for task in tasks:
                    task.cancel()
                    with suppress(asyncio.CancelledError):
                        await task

    async def wants(self, message: Message) -> bool:
        """Whether the message is meant for Corvid."""
        settings = self.services.settings
        if not attention.could_be_meant(settings, message):
            return False
        try:
            return await self.services.db.call(attention.is_meant, settings, message)
        except DatabaseUnavailable:
            return message.called

    async def accept(self, message: Message) -> bool:
        """Take any message that a person wrote. True if it became a turn or a command."""
        if not await self.wants(message):
            return False
        if typed := typed_command(self.services, message):
            command, argument = typed
            private = not command.public and message.place.kind != "dm"
            address = message.address.model_copy(update={"private": private})
            await self.command(
                command.name, argument, message.model_copy(update={"address": address})
            )
            return True
        return await self._admit(message, TurnOptions(), always_reply=False)

    async def command(self, name: str, argument: str, message: Message) -> None:
        """Commands skip the queue of their conversation. Each gets a reply."""
        command = self.commands.get(name)
        message = message.model_copy(update={"text": argument, "called": True})
        if not rules.serves(self.services.settings.access, message.place):
            await self._tell(message, "I am not set up to answer here.")
        elif command is None or command.run:
            await self._queue(message, {"command": name})
        elif _lacks_argument(command, message):
            await self._tell(message, f"Add the {command.argument} after `{name}`.")
        elif not await self.wants(message):
            refusal = (await self.services.directory.screen(message)).refusal
            await self._tell(message, refusal or "I have been asked to stay quiet here.")
        else:
            await self._admit(message, TurnOptions(mode=command.mode), always_reply=True)

    async def press(self, action: str, value: str, message: Message) -> None:
        message = message.model_copy(update={"text": value})
        if message.place.platform in CHAT_PLATFORMS:
            await self._queue(message, {"action": action})
        else:
            await run_press(self.services, action, message)

    async def respond(
        self, message: Message, options: TurnOptions | None = None
    ) -> AsyncIterator[Event]:
        """The turn's events, ending with `Done`. Raises `CorvidError` if it is refused."""
        if typed := typed_command(self.services, message):
            command, argument = typed
            message = message.model_copy(update={"text": argument})
            if command.run:
                reply = await run_command(
                    self.services, command.name, cleaned(self.services, message)
                )
                report = reply.file.data.decode(errors="replace") if reply.file else None
                yield Done(answer=Answer(response=reply.text, source="command", report=report))
                return
            options = TurnOptions(mode=command.mode)
        turn_id = new_turn_id()
        with watching(self.services, turn_id) as events:
            if not await queue_turn(self.services, message, options, turn_id=turn_id):
                raise CorvidError("That message has been answered already.")
            async for event in events:
                yield event

    async def ask(self, message: Message, options: TurnOptions | None = None) -> Answer:
        events = [event async for event in self.respond(message, options)]
        return next(event.answer for event in events if isinstance(event, Done))

    async def _admit(self, message: Message, options: TurnOptions, always_reply: bool) -> bool:
        services = self.services
        try:
            caller = await services.directory.screen(message)
            if caller.refusal and message.place.kind != "dm" and not message.address.private:
                # Speaking in a channel shows that they are back, if the event for it was missed.
                await services.db.call(people.change, [caller.identity], {"left_at": None})
                caller = await services.directory.screen(message)
            if caller.refusal:
                raise CorvidError(caller.refusal)
            return bool(await queue_turn(services, message, options, linked=caller.scope.owners))
        except DatabaseUnavailable as error:
            await self._say_unstored(message, error)
        except CorvidError as error:
            if always_reply:
                await self._tell(message, str(error))
            elif message.called:
                await self._refuse_sparingly(message, error)
        return False

    async def _refuse_sparingly(self, message: Message, error: CorvidError) -> None:
        """A flood gets one refusal a minute, not a flood of them."""
        minute = f"{self.services.clock.now():%Y%m%d%H%M}"
        key = f"refusal:{message.sender.identity}:{type(error).__name__}:{minute}"
        await self._tell(message, str(error), key)

    async def _tell(self, message: Message, text: str, key: str | None = None) -> None:
        await self._queue(message.model_copy(update={"text": ""}), {"notice": text}, key)

    async def _queue(
        self, message: Message, payload: dict[str, str], key: str | None = None
    ) -> None:
        try:
            await queue_command(self.services, message, payload, key)
        except DatabaseUnavailable as error:
            await self._say_unstored(message, error)
        except TooMany as error:
            await self._refuse_sparingly(message, error)
        except CorvidError as error:
            await self._tell(message, str(error))

    async def _say_unstored(self, message: Message, error: DatabaseUnavailable) -> None:
        log.error("A message was not accepted. %s", error)
        if outlet := self.services.outlets.get(message.place.platform):
            await outlet.post(message.address, Reply(_CANNOT_STORE), message.id[-20:])


def _lacks_argument(command: Command, message: Message) -> bool:
    return not (message.text.strip() or message.attachments or command.argument.startswith("["))
