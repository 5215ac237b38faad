"""How a part of Corvid, such as memory or reminders, adds its commands, jobs and tools."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from core.audience import Caller
from core.messages import Message
from core.outlet import Reply

if TYPE_CHECKING:
    from sqlmodel import Session

    from core.agent.state import Mode
    from core.agent.turn import Turn
    from core.services import Services
    from core.tools.definition import Tool
    from core.work.job import Job

MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Call:
    """A command or a button press."""

    services: "Services"
    caller: Caller  # scoped to whoever sees the reply: for a private one, the asker's DM
    message: Message  # `message.place` is where it was typed or pressed
    argument: str  # the text after the command's name, or the button's value


# A CorvidError raised by a handler is shown to the person. None means nothing more to say.
Handler = Callable[[Call], Awaitable[Reply | None]]


@dataclass(frozen=True)
class Command:
    name: str
    description: str  # 100 characters at most
    run: Handler | None = None  # None: the command is a turn of this `mode`
    argument: str = ""  # what to type after the name; empty if nothing
    public: bool = False  # the channel sees the result, unless it is asked for privately
    takes_attachment: bool = False
    admin: bool = False
    mode: "Mode" = "chat"


@dataclass(frozen=True)
class JobKind:
    """One kind of work. It may run again after a crash, so it must be safe to repeat."""

    name: str
    run: Callable[["Job"], Awaitable[dict[str, Any] | None]]  # the result is stored
    every: timedelta | None = None  # also enqueue it, with no payload, this often
    background: bool = True  # false when someone is waiting for it
    max_attempts: int = MAX_ATTEMPTS
    give_up: Callable[["Job"], Awaitable[None]] | None = None


# Deletes or blanks the rows with these ids: the part of a ref after "kind:".
Eraser = Callable[["Session", Sequence[str]], None]


@dataclass(frozen=True)
class Feature:
    commands: Sequence[Command] = ()
    actions: Mapping[str, Handler] = field(default_factory=dict)
    jobs: Sequence[JobKind] = ()
    tools: Callable[["Services"], Sequence["Tool"]] = lambda _: ()
    erasers: Mapping[str, Eraser] = field(default_factory=dict)
    # Kinds of ref that stay when the message they came from is edited. Deleting it erases them.
    outlive_edits: Collection[str] = ()
    # Runs once there is an answer, which waits for it. It may set the note under that answer.
    before_reply: Callable[["Turn"], None] | None = None
    # Runs once the reply is delivered and before the turn counts as done. No model calls.
    after_turn: Callable[["Turn"], Awaitable[None]] | None = None
