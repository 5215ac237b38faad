"""Committing a message as work, or telling its sender why not."""

import logging

from core.access import rules
from core.base.errors import CorvidError
from core.chat.commands.running import all_commands
from core.chat.deps import ChatDeps
from core.chat.intake import attention
from core.chat.intake.limits import TooMany
from core.chat.intake.queueing import queue_command, queue_turn
from core.plugin.feature import Command
from core.store import people
from core.store.database import DatabaseUnavailable
from core.types.messages import Message
from core.types.outlet import Reply
from core.types.turn import TurnOptions

log = logging.getLogger(__name__)

CANNOT_STORE = "I can't take messages just now: my database is full or away. Please try later."


async def is_wanted(deps: ChatDeps, message: Message) -> bool:
    """Whether the message is meant for Corvid."""
    settings = deps.settings
    if not attention.could_be_meant(settings, message):
        return False
    try:
        return await deps.db.call(attention.is_meant, settings, message)
    except DatabaseUnavailable:
        return message.called


async def take_command(deps: ChatDeps, name: str, argument: str, message: Message) -> None:
    """Commands skip the queue of their conversation. Each gets a reply."""
    command = all_commands(deps).get(name)
    message = message.model_copy(update={"text": argument, "called": True})
    if not rules.serves(deps.settings.access, message.place):
        await _tell(deps, message, "I am not set up to answer here.")
    elif command is None or command.run:
        await admit_command(deps, message, {"command": name})
    elif _lacks_argument(command, message):
        await _tell(deps, message, f"Add the {command.argument} after `{name}`.")
    elif not await is_wanted(deps, message):
        refusal = (await deps.directory.screen(message)).refusal
        await _tell(deps, message, refusal or "I have been asked to stay quiet here.")
    else:
        await admit_turn(deps, message, TurnOptions(mode=command.mode), always_reply=True)


async def admit_turn(
    deps: ChatDeps, message: Message, options: TurnOptions, always_reply: bool
) -> bool:
    try:
        caller = await deps.directory.screen(message)
        if caller.refusal and message.place.kind != "dm" and not message.address.private:
            # Speaking in a channel shows that they are back, if the event for it was missed.
            await deps.db.call(people.change, [caller.identity], {"left_at": None})
            caller = await deps.directory.screen(message)
        if caller.refusal:
            raise CorvidError(caller.refusal)
        return bool(await queue_turn(deps, message, options, linked=caller.scope.owners))
    except DatabaseUnavailable as error:
        await _say_unstored(deps, message, error)
    except CorvidError as error:
        if always_reply:
            await _tell(deps, message, str(error))
        elif message.called:
            await _refuse_sparingly(deps, message, error)
    return False


async def admit_command(
    deps: ChatDeps, message: Message, payload: dict[str, str], key: str | None = None
) -> None:
    try:
        await queue_command(deps, message, payload, key)
    except DatabaseUnavailable as error:
        await _say_unstored(deps, message, error)
    except TooMany as error:
        await _refuse_sparingly(deps, message, error)
    except CorvidError as error:
        await _tell(deps, message, str(error))


async def _refuse_sparingly(deps: ChatDeps, message: Message, error: CorvidError) -> None:
    """A flood gets one refusal a minute, not a flood of them."""
    minute = f"{deps.clock.now():%Y%m%d%H%M}"
    key = f"refusal:{message.sender.identity}:{type(error).__name__}:{minute}"
    await _tell(deps, message, str(error), key)


async def _tell(deps: ChatDeps, message: Message, text: str, key: str | None = None) -> None:
    await admit_command(deps, message.model_copy(update={"text": ""}), {"notice": text}, key)


async def _say_unstored(deps: ChatDeps, message: Message, error: DatabaseUnavailable) -> None:
    log.error("A message was not accepted. %s", error)
    if outlet := deps.outlets.get(message.place.platform):
        await outlet.post(message.address, Reply(CANNOT_STORE), message.id[-20:])


def _lacks_argument(command: Command, message: Message) -> bool:
    return not (message.text.strip() or message.attachments or command.argument.startswith("["))
