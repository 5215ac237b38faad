"""The one door to the core, for every platform."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Self

from core.app.services import Services
from core.base.errors import CorvidError
from core.chat.commands.running import all_commands, run_command, run_press, typed_command
from core.chat.intake import accepting
from core.chat.intake.changes import PlatformChanges
from core.chat.intake.queueing import cleaned, new_turn_id, queue_turn
from core.chat.turns.running import accept
from core.chat.turns.watching import watching
from core.plugin.feature import Command
from core.types.events import Answer, Done, Event
from core.types.messages import CHAT_PLATFORMS, Message
from core.types.turn import TurnOptions
from core.work.dispatcher import Takes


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
        return await accepting.is_wanted(self.services, message)

    async def accept(self, message: Message) -> bool:
        """Take any message that a person wrote. True if it became a turn or a command."""
        return await accept(self.services, message)

    async def command(self, name: str, argument: str, message: Message) -> None:
        await accepting.take_command(self.services, name, argument, message)

    async def press(self, action: str, value: str, message: Message) -> None:
        message = message.model_copy(update={"text": value})
        if message.place.platform in CHAT_PLATFORMS:
            await accepting.admit_command(self.services, message, {"action": action})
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
