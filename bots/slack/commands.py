"""Which command the words after /corvid name."""

from collections.abc import Mapping
from dataclasses import dataclass

from core.plugin.feature import Command
from core.text.arguments import first_word

SLASH_COMMAND = "/corvid"
_PRIVATELY = ("privately", "--private", "—private")  # macOS turns two hyphens into a dash


@dataclass(frozen=True)
class Invocation:
    name: str
    argument: str
    private: bool


def invocation_of(words: str, commands: Mapping[str, Command]) -> Invocation:
    """Words that name no command are a question."""
    private, words = _without_privately(words)
    name, argument = first_word(words)
    command = commands.get(name)
    if not words:
        name = "help"
    elif command is None or (argument and not command.argument):  # "help me write a poem"
        name, argument = "ask", words
    if not commands[name].public:
        return Invocation(name, argument, private=True)
    flagged, argument = _without_privately(argument)
    # With its argument missing, the reply is a hint that the channel has no use for.
    is_incomplete = not argument and commands[name].argument[:1] not in ("", "[")
    return Invocation(name, argument, private or flagged or is_incomplete)


def _without_privately(words: str) -> tuple[bool, str]:
    first, rest = first_word(words)
    return (True, rest) if first in _PRIVATELY else (False, words.strip())
