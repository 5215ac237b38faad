"""Fair use. Each refusal says when it lifts."""

import math
from datetime import timedelta

from sqlmodel import Session

from core.base.errors import CorvidError
from core.chat.deps import ChatDeps
from core.store import work
from core.store.sharing import advisory_lock
from core.types.audience import Caller
from core.types.messages import Message

MAX_MESSAGE_CHARACTERS = 20_000
MAX_WAITING_PER_PERSON = 200
MAX_WAITING = 10_000

_MINUTE = timedelta(minutes=1)


class TooLong(CorvidError):
    """The message is past the size limit."""


class TooMany(CorvidError):
    """The person, or everyone together, is sending more than Corvid takes."""

    def __init__(self, text: str, retry_after_seconds: int = 60) -> None:
        super().__init__(text)
        self.retry_after_seconds = retry_after_seconds


def check_length(message: Message) -> None:
    if (length := len(message.text) + sum(map(len, message.context))) > MAX_MESSAGE_CHARACTERS:
        raise TooLong(
            f"That message has {length:,} characters, and I take up to "
            f"{MAX_MESSAGE_CHARACTERS:,}. Shorten it, or attach it as a file."
        )


def check_backlog(session: Session, kind: str, message: Message) -> None:
    own, everyones = work.backlog(session, kind, message.sender.identity)
    if own >= MAX_WAITING_PER_PERSON:
        raise TooMany(
            "I am still working through your earlier messages. Try again when I catch up."
        )
    if everyones >= MAX_WAITING:
        raise TooMany("I have too many messages waiting. Please try again in a few minutes.")


def check_pace(session: Session, deps: ChatDeps, message: Message, owners: list[str]) -> None:
    """Counted from the work table, so that restarts and other machines share the count."""
    check_backlog(session, "turn", message)
    limit = deps.settings.limits.messages_per_minute
    if not limit or message.scheduled or message.late or message.sender.platform == "terminal":
        return
    now = deps.clock.now()
    advisory_lock(session, f"pace:{min(owners)}")
    times = work.accepted_since(session, owners, ["turn"], now - _MINUTE)
    if len(times) >= limit:
        seconds = max(1, math.ceil((times[-limit] + _MINUTE - now).total_seconds()))
        pace = f"{limit} message{'s' * (limit > 1)} a minute"
        raise TooMany(
            f"That's a bit quick for me: I take {pace}. Try again in {seconds} s.", seconds
        )


async def budget_spent(deps: ChatDeps, caller: Caller) -> str | None:
    if not await deps.budget.is_spent(caller):
        return None
    return f"You have used your tokens for today. They renew at {deps.budget.renewal(caller)}."
