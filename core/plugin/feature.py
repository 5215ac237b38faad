"""How a part of Corvid, such as memory or reminders, adds its commands, jobs and tools."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from sqlmodel import Session

from core.plugin.tool import Tool
from core.plugin.tool_context import ToolContext
from core.store.derivations import Eraser
from core.types.audience import Caller
from core.types.context import AttachedFile, Part
from core.types.events import Evidence
from core.types.messages import Attachment, Message
from core.types.outlet import Reply
from core.types.turn import Mode
from core.work.job import JobKind

if TYPE_CHECKING:
    from core.search.embeddings import Vectors


@dataclass(frozen=True)
class Call:
    """A command or a button press."""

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
    mode: Mode = "chat"


@dataclass(frozen=True)
class Asking:
    """What a feature sees of a turn before the model is called."""

    turn_id: str
    message: Message
    caller: Caller
    question: str  # the message's text, with what was said in a voice message
    vector: "Vectors | None"  # the question's, if it could be embedded
    known: frozenset[str]  # the refs of the messages and turns that the prompt already holds
    earlier: Sequence[str] = ()  # the latest questions and answers, in turns, oldest first
    files: Sequence[AttachedFile] = ()  # the conversation's, oldest first


@dataclass(frozen=True)
class Gathered:
    """What a feature adds to a prompt. All of it is shown as data."""

    evidence: Sequence[Evidence] = ()  # best first: what the room cannot hold is dropped
    remarks: Sequence[str] = ()  # what others wrote, oldest first, as "Name: text"
    refs: Collection[str] = ()  # of what `remarks` copies, so that erasing it reaches the turn
    files: Sequence[tuple[str, Attachment]] = ()  # to read, each after its message's ref
    tools: Sequence[str] = ()  # to offer
    left_out: str = ""  # tells the model what it lacks, and how to get it


@dataclass(frozen=True)
class ContextSource:
    """Asked on every turn but a bare greeting, with the tokens that its `part` has left."""

    part: Part
    gather: Callable[[Asking, int], Awaitable[Gathered]]


@dataclass(frozen=True)
class Upload:
    """An attachment, as it is downloaded for a conversation."""

    name: str
    data: bytes
    sources: Sequence[str]  # the refs of its message and its turn: a copy must go with either
    context: ToolContext


@dataclass(frozen=True)
class TurnView:
    """What a feature sees of a turn that has its answer."""

    message: Message
    caller: Caller
    question: str  # the message's text, with what was said in a voice message
    asked_at: datetime
    vector: "Vectors | None"  # the question's, if it is at hand
    tools_used: tuple[str, ...]
    was_answered: bool  # and not refused, stopped or failed
    note: str  # the quiet line under the answer


@dataclass(frozen=True)
class Learned:
    """What a feature keeps from a turn."""

    # Runs in the turn's last transaction, unless the turn may store no text by then.
    write: Callable[[Session], object]
    has_facts: bool = True  # false if no fact will be extracted from it


@dataclass(frozen=True)
class Feature:
    commands: Sequence[Command] = ()
    actions: Mapping[str, Handler] = field(default_factory=dict)
    jobs: Sequence[JobKind] = ()
    tools: Sequence[Tool] = ()
    erasers: Mapping[str, Eraser] = field(default_factory=dict)
    # Kinds of ref that stay when the message they came from is edited. Deleting it erases them.
    outlive_edits: Collection[str] = ()
    context: Sequence[ContextSource] = ()
    # Sees each attachment while its bytes are at hand. The model is told what it returns.
    take_upload: Callable[[Upload], Awaitable[str | None]] | None = None
    # An answer that code gives in place of the model, such as to a "yes" that a feature awaits.
    answer_for: Callable[[Message, Caller], Awaitable[str | None]] | None = None
    # Text and buttons to add at the end of an answer.
    postscript_for: Callable[[TurnView], Awaitable[Reply | None]] | None = None
    # A quiet line for under an answer that has none.
    note_for: Callable[[TurnView], str] | None = None
    # Runs once the reply is delivered and before the turn counts as done. No model calls.
    after_turn: Callable[[TurnView], Awaitable[Learned | None]] | None = None
