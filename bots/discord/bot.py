"""Keeps Corvid on Discord, and says in the health report how that is going."""

import asyncio
import logging
from functools import partial
from typing import TYPE_CHECKING

from bots.discord.access import PRIVILEGED_INTENTS, granted_intents, intent_advice
from bots.discord.gateway import Backoff, Gateway, IntentsRefused
from bots.discord.interactions import register
from bots.discord.listener import Listener
from bots.discord.missed import MissedOnDiscord
from bots.discord.outlet import DiscordOutlet
from bots.discord.rest import CALL_FAILURES, describe_failure, log_in
from core.base.errors import CorvidError
from core.chat.intake.catching_up import CatchUp

if TYPE_CHECKING:
    from core.app.assistant import Assistant

log = logging.getLogger(__name__)


class DiscordBot:
    def __init__(self, assistant: "Assistant") -> None:
        services = assistant.services
        self._assistant = assistant
        self._settings = services.settings.discord
        self._health = services.health
        outlet = services.outlets.setdefault("discord", DiscordOutlet(self._settings))
        assert isinstance(outlet, DiscordOutlet)
        self._outlet = outlet
        self._catch_up = CatchUp(services, "discord")
        self._intents = set(PRIVILEGED_INTENTS)
        self._health.report("discord", False, "Connecting.")

    async def run(self) -> None:
        await self._catch_up.note_gap()  # work that was left waiting starts before the gateway does
        try:
            while True:
                listener = await self._log_in()
                try:
                    await self._listen(listener)
                except IntentsRefused:
                    self._ask_for_less(granted_intents(listener.application_flags))
        except CorvidError as error:
            self._health.report("discord", False, str(error))
            raise

    async def _log_in(self) -> Listener:
        backoff = Backoff()
        while True:
            listener = Listener(self._assistant, self._outlet, self._catch_up, self._intents)
            try:
                await log_in(listener, self._settings)
                return listener
            except CALL_FAILURES as error:
                problem = f"Discord cannot be reached ({describe_failure(error)}). Trying again."
            log.warning("%s", problem)
            self._health.report("discord", False, problem)
            await backoff.wait()

    async def _listen(self, listener: Listener) -> None:
        def report(problem: str | None) -> None:
            self._outlet.lookups.gateway = None if problem else listener
            self._health.report("discord", not problem, problem or self._advice)

        missed = MissedOnDiscord(self._assistant.services, listener, self._catch_up)
        catch_up = partial(self._catch_up.begin, missed)
        registering = asyncio.create_task(register(listener, self._assistant.commands.values()))
        try:
            await Gateway(listener, self._settings.gateway_url, report, catch_up).run()
        finally:
            self._outlet.lookups.gateway = None
            registering.cancel()
            self._catch_up.stop()
            await listener.close()

    def _ask_for_less(self, granted: set[str]) -> None:
        """Discord does not say which intent it refused, so go by the portal's switches."""
        if not self._intents:
            raise CorvidError(f"Discord refused the bot's intents. {self._advice}")
        if granted and granted < self._intents:
            self._intents = granted
        else:  # they tell nothing new, so give up the less useful one first
            self._intents.remove("members" if "members" in self._intents else "message_content")
        log.warning("%s", self._advice)

    @property
    def _advice(self) -> str:
        return " ".join(intent_advice(n) for n in PRIVILEGED_INTENTS if n not in self._intents)
