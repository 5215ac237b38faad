"""The tests or build that show whether a goal is met, among the calls that were made for it."""

import re
from collections.abc import Sequence
from typing import Any

from core.types.plan import Action

_ASKS_FOR_A_CHECK = re.compile(
    r"\btests?\b.*\b(?:pass|green|succeed)|\bfix\b.*\b(?:tests?|build)\b|\bcompiles?\b", re.I
)
_TESTS = re.compile(r"(?<!la)test")
_BUILDS = re.compile(r"\b(?:check|build|clippy|lint|ruff|mypy|tsc|make)\b")
# These name a test or a build folder without running anything.
_HANDLES_FILES = re.compile(
    r"\s*(?:awk|cat|cd|chmod|cp|diff|echo|file|find|git|grep|head|ln|ls|mkdir|mv|pip3?|printf|rg|rm"
    r"|rmdir|sed|stat|tail|tee|test|touch|tree|wc|which)(?:\s|$)"
)
_STRICTLY = "set -eo pipefail; "
# Failing tests are a finding of the cargo tool, and not a failure of it.
_CARGO_FAILED = re.compile(r"cargo \w+ failed")


def is_asked_for(goal: str) -> bool:
    return bool(_ASKS_FOR_A_CHECK.search(goal))


def succeeded(ok: bool, output: str) -> bool:
    return ok and not _CARGO_FAILED.match(output)


def last_check(actions: Sequence[Action]) -> Action | None:
    """The last run of tests, or else the last build."""
    for kind in (_TESTS, _BUILDS):
        for action in reversed(actions):
            if any(map(kind.search, _commands(action))):
                return action
    return None


def strict_arguments(check: Action) -> dict[str, Any]:
    """For all of the tests, and so that `| tail` or `; echo` cannot hide that they fail."""
    arguments = {name: value for name, value in check.arguments.items() if name != "test_name"}
    command = str(arguments.get("command", "")).strip()
    if re.search(r"[|;\n]", command) and not command.startswith(_STRICTLY):
        arguments["command"] = _STRICTLY + command
    return arguments


def _commands(action: Action) -> list[str]:
    """What a call ran. A script with `||` proves nothing, since it succeeds either way."""
    if action.name == "cargo":
        return [str(action.arguments.get("action", ""))]
    script = str(action.arguments.get("command", "")).partition("<<")[0]
    if action.name != "run_shell" or "||" in script:
        return []
    return [part for part in re.split(r"[;&|\n]", script) if not _HANDLES_FILES.match(part)]
