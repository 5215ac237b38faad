"""Finding and running commands and button presses."""

import asyncio
import logging
import re
from datetime import timedelta

from pydantic import TypeAdapter

from core.access.directory import DEPARTED
from core.base.errors import CorvidError
from core.chat.deps import ChatDeps
from core.chat.intake import recheck
from core.delivery.sending import KEEP_TRYING_FOR, as_answer_to
from core.history import notes
from core.plugin.feature import Call, Command, Handler
from core.store import derivations
from core.store.database import DatabaseUnavailable
from core.text.catch_up import is_digest
from core.types.messages import CHAT_PLATFORMS, Message
from core.types.outlet import Reply, Undeliverable
from core.work.job import Job, Later

log = logging.getLogger(__name__)

_TYPED = re.compile(r"(?:[!/](?:corvid\s+)?)(?P<name>[a-z]+)(?:\s+(?P<rest>.*))?", re.DOTALL | re.I)
# Slack has no slash commands in threads, so these work as bare words after a mention.
_BARE = ("help", "stop", "summarize", "memory", "reminders", "usage")
_QUICK_TRIES = 5  # someone is waiting; after these, it is tried once a minute
_REPLY = TypeAdapter(Reply)


def all_commands(deps: ChatDeps) -> dict[str, Command]:
    return {command.name: command for part in deps.features for command in part.commands}


def typed_command(deps: ChatDeps, message: Message) -> tuple[Command, str] | None:
    """The command and its argument, if the message is one, such as `!forget my address`."""
    found = _TYPED.fullmatch(_with_prefix(message))
    command = all_commands(deps).get(found["name"].lower()) if found else None
    # A running task says to say "stop", in a thread where nothing else needs a mention either.
    if found and command and (message.called or command.name == "stop"):
        return command, (found["rest"] or "").strip()
    return None


def _with_prefix(message: Message) -> str:
    """Its text, after a "!" if it is one of the commands that need none."""
    text = message.text.strip()
    word = text.lower().rstrip(".!")
    follows_answer = message.place.thread or (message.replied_to and message.replied_to.is_own)
    if word in _BARE and message.place.platform in CHAT_PLATFORMS:
        return f"!{word}"
    is_summary = word.startswith("summarize ") and is_digest(text) and "this" not in word.split()
    if is_summary and message.place.platform in CHAT_PLATFORMS and not message.attachments:
        return f"!{text}"
    if note := notes.asked_for(re.sub(r"^[!/](?:corvid\s+)?(?=remember)", "", text)):
        return f"!note {note}"
    if message.attachments and text.lower().startswith("docs add"):
        return f"!{text}"
    if follows_answer and text.lower().startswith("correct: "):
        return f"!{text.replace(':', '', 1)}"
    return text


async def run_command(deps: ChatDeps, name: str, message: Message) -> Reply:
    """`message.text` is the argument."""
    if name == "remember" and (note := notes.asked_for(f"remember {message.text}")):
        name, message = "note", message.model_copy(update={"text": note})
    command = all_commands(deps).get(name)
    if command is None or command.run is None:
        return Reply("I have no such command. `help` lists them.")
    return await _run(deps, command.run, message, command) or Reply("Done.")


async def run_press(deps: ChatDeps, action: str, message: Message) -> Reply:
    """`message.text` is the button's value. Discord shows "thinking" until a press has a reply."""
    handler = next((f.actions[action] for f in deps.features if action in f.actions), None)
    if handler is None:
        return Reply("That button has expired.")
    return await _run(deps, handler, message) or Reply("Noted.")


async def _run(
    deps: ChatDeps, handler: Handler, message: Message, command: Command | None = None
) -> Reply | None:
    caller = await deps.directory.caller_of(message)
    may_unlink = caller.refusal == DEPARTED and command and command.name == "unlink"
    if caller.refusal and not may_unlink:
        return Reply(caller.refusal)
    if command and command.admin and not caller.is_admin:
        return Reply(f"Only admins can use `{command.name}`.")
    try:
        return await handler(Call(caller, message, message.text))
    except DatabaseUnavailable:
        raise
    except CorvidError as error:
        return Reply(str(error))


async def handle(deps: ChatDeps, job: Job) -> None:
    """Run a queued command, press or ready-made notice, and post its reply."""
    message = Message.model_validate(job.payload["message"])
    await deps.db.call(derivations.link, f"work:{job.id}", [message.ref])
    reply = await _reply_to(deps, job, message)
    await _deliver(deps, job, message, as_answer_to(message, reply))


async def _reply_to(deps: ChatDeps, job: Job, message: Message) -> Reply:
    """It is saved, so that a crash or an outage during its delivery runs nothing again."""
    payload = job.payload
    if "notice" in payload:
        return Reply(payload["notice"])
    if job.state:
        return _REPLY.validate_python(job.state)
    await recheck.before_answering(deps, job)
    if "action" in payload:
        reply = await run_press(deps, payload["action"], message)
    else:
        reply = await run_command(deps, payload["command"], message)
    if not (reply.file or reply.quotes_erased):  # a file is safe to make again
        state = _REPLY.dump_python(reply, mode="json")
        await deps.db.call_with_retry(lambda session: job.write(session, state))
    return reply


async def apologise(deps: ChatDeps, job: Job) -> None:
    message = Message.model_validate(job.payload["message"])
    reply = Reply(f"Sorry, that went wrong (reference work-{job.id}).")
    await _deliver(deps, job, message, reply)


async def _deliver(deps: ChatDeps, job: Job, message: Message, reply: Reply) -> None:
    for tries in range(1, _QUICK_TRIES + 1):
        try:
            await deps.delivery.send(message.address, reply, message.ref)
            return
        except Undeliverable as error:
            log.warning("A command's reply cannot be delivered. %s", error)
            return
        except Exception as error:
            log.warning("A command's reply was not delivered (%s).", type(error).__name__)
            await asyncio.sleep(tries)
    if deps.clock.now() - job.created_at < KEEP_TRYING_FOR:
        raise Later(deps.clock.now() + timedelta(minutes=1))
