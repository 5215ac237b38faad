"""Which commands `run_shell` accepts.

This catches mistakes and keeps approval requests readable. The sandbox is the boundary: an
allowed interpreter can do whatever the sandbox lets it.
"""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile

from core.plugin.tool_context import ToolError
from core.tools.workspace.script import Word, parse_script


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BUILTINS = _names(
    ": [ break cd command continue echo exit false printf pwd read return set shift test time "
    "true type wait"
)
_INTERACTIVE = _names(
    "emacs ftp htop less man more nano passwd screen ssh su sudo telnet tmux top vi vim watch"
)
_DESTRUCTIVE = _names(
    "dd fdisk halt kill killall mkfs mount parted pkill poweroff reboot shred shutdown wipefs"
)
# Patterns over a command's arguments, each argument followed by a newline.
_INTERACTIVE_USES = {
    "git": r"^(add|checkout|commit|rebase|restore|stash)\n(.*\n)*(-i|-p|--interactive|--patch)$",
    "python3": r"\A-i$",
    "tail": r"^(-[a-z0-9]*[fF]|--follow)",
}
_DESTRUCTIVE_USES = {
    "find": r"^-delete$",
    "git": r"\A(-[Cc]\n.*\n|-.*\n)*+(clean$|reset\n(.*\n)*--hard$|push\n(.*\n)*(-f$|--force))",
    "rm": r"^(-[a-zA-Z]*[rR]|--r)",
}
# Programs that run another one, each with its own leading arguments.
_WRAPPERS = {
    "command": r"(-[vV]\n(.*\n)*)?",
    "env": r"(-i\n|-u\n.*\n|(?!PATH=|LD_)\w+=.*\n)*",
    "time": r"(-p\n)?",
    "timeout": r"(-[ks]\n.*\n|--[a-z-]+=.*\n)*[\d.]+[smhd]?\n",
    "xargs": r"(-[adEILnPs]\n.*\n|-[adEILnPs].+\n|-[0rtx]+\n|--(null|no-run-if-empty|.+=.*)\n)*",
}
_FIND_ACTIONS = _names("-exec -execdir -ok -okdir")
_LOADER_VARIABLES = _names("PATH BASH_ENV LD_PRELOAD LD_LIBRARY_PATH")
_MAX_NESTING = 8
_MAX_CHARACTERS = 20_000


def check_script(source: str, allowed: Collection[str]) -> None:
    """Raises ToolError, with the reason, unless every command of the script may run."""
    if not source.strip():
        raise ToolError("The command is empty.")
    if len(source) > _MAX_CHARACTERS:
        raise ToolError(f"A script can have at most {_MAX_CHARACTERS:,} characters.")
    if re.search("[\0\r\ud800-\udfff]", source):
        raise ToolError("The script has a null, a carriage return or a broken character in it.")
    script = parse_script(source)
    if changed := script.variables & _LOADER_VARIABLES:
        raise ToolError(f"A script may not set {min(changed)}.")
    commands = script.commands
    for _ in range(_MAX_NESTING):
        for words in commands:
            _check_command(words, allowed)
        commands = [inner for words in commands for inner in _started_by(words) if inner]
    if commands:
        raise ToolError("The script nests commands too deeply to check.")


def _check_command(words: list[Word], allowed: Collection[str]) -> None:
    if words[0] is None:
        raise ToolError("Write each command's name out; it can't come from a variable.")
    name = re.sub(r"^(/usr)?/bin/", "", words[0])
    if name.partition(".")[0] in _DESTRUCTIVE or _is_use(_DESTRUCTIVE_USES, name, words):
        raise ToolError(f"This use of {name} is destructive, so it is refused.")
    if name in _INTERACTIVE or _is_use(_INTERACTIVE_USES, name, words):
        raise ToolError(f"This use of {name} is interactive, and the shell has no terminal.")
    if name == "rm" and name not in allowed:
        raise ToolError("rm is destructive, so it is refused. Move the file aside with mv.")
    if name not in allowed and name not in _BUILTINS:
        raise ToolError(f"{name} is not an allowed command. Allowed: {' '.join(sorted(allowed))}.")


def _argument_lines(words: list[Word]) -> str:
    return "".join(("$" if word is None else word.replace("\n", " ")) + "\n" for word in words[1:])


def _is_use(uses: dict[str, str], name: str, words: list[Word]) -> bool:
    return name in uses and bool(re.search(uses[name], _argument_lines(words), re.MULTILINE))


def _started_by(words: list[Word]) -> Iterator[list[Word]]:
    """The commands that this one runs in turn. An unknown option is taken for one, and refused."""
    name = (words[0] or "").rpartition("/")[2]
    if name == "find":
        for index, word in enumerate(words):
            if word in _FIND_ACTIONS:
                yield list(takewhile(lambda part: part not in (";", "+"), words[index + 1 :]))
    elif name in _WRAPPERS:
        own = re.match(_WRAPPERS[name], _argument_lines(words))
        yield words[1 + (own[0].count("\n") if own else 0) :]
