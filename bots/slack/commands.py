"""Which command, if any, a person's words name."""

from collections.abc import Mapping
from dataclasses import dataclass

from core.features import Command
from core.messages import Message

SLASH_COMMAND = "/corvid"
_PRIVATELY = ("privately", "--private", "—private")  # macOS turns two hyphens into a dash


@dataclass(frozen=True)
class Invocation:
    name: str
    argument: str
    private: bool


def slash_invocation(words: str, commands: Mapping[str, Command]) -> Invocation:
    """What follows /corvid. Words that name no command are a question."""
    private, words = _without_privately(words)
    name, argument = _first_word(words)
    command = commands.get(name)
    if not words:
        name = "help"
    elif command is None or (argument and not command.argument):  # "help me write a poem"
        name, argument = "ask", words
    if not commands[name].public:
        return Invocation(name, argument, private=True)
    flagged, argument = _without_privately(argument)
    return Invocation(name, argument, private or flagged)


def spoken_invocation(message: Message, commands: Mapping[str, Command]) -> Invocation | None:
    """A command said to Corvid, since slash commands take no files and don't work in threads."""
    if not message.called:
        return None
    name, rest = _first_word(message.text)
    if name == SLASH_COMMAND:
        return slash_invocation(rest, commands)
    if (command := commands.get(name)) is None:
        return None
    is_in_thread = message.place.thread not in ("", message.id)
    if (is_in_thread and not rest) or (command.takes_attachment and message.attachments):
        return slash_invocation(message.text, commands)
    return None


def _first_word(words: str) -> tuple[str, str]:
    first, rest, *_ = [*words.split(maxsplit=1), "", ""]
    return first.lower(), rest


def _without_privately(words: str) -> tuple[bool, str]:
    first, rest = _first_word(words)
    return (True, rest) if first in _PRIVATELY else (False, words.strip())
