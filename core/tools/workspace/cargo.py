"""Runs cargo, and turns its JSON messages into a report short enough for a model to act on."""

import asyncio
import json
import re
from pathlib import PurePosixPath
from typing import Any

from core.plugin.tool_context import ToolError, ToolOutput
from core.settings.workspace import WorkspaceSettings
from core.tools.workspace.folder import Folder
from core.tools.workspace.sandbox import run_sandboxed

_MAX_DIAGNOSTICS = 10
_MAX_JSON_BYTES = 4 * 1024 * 1024  # one diagnostic takes kilobytes, and shrinks to a few lines
_NOT_FOUND = 127
_TEST_TOTALS = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed")
_NOISE = re.compile(
    r"\s*$|running \d+ tests?$|[.Fi]+( \d+/\d+)?$|test result: |note: run with `RUST_BACKTRACE"
    r"|error: (could not compile|test failed|\d+ targets? failed)"
)


async def run_cargo(
    action: str, path: str, test_name: str, folder: Folder, settings: WorkspaceSettings
) -> ToolOutput:
    """Code that fails to compile or to pass its tests is a finding, not a failure of the tool."""
    manifest = await asyncio.to_thread(folder.seen_at, str(PurePosixPath(path, "Cargo.toml")))
    command = ["cargo", action, "--quiet", "--message-format=json"]
    if settings.read_only:
        command.append("--locked")
    if action == "test":
        command += ["--no-fail-fast", "--", test_name]
    # From the project's own folder, where cargo looks for .cargo/config.toml.
    command = ["env", f"--chdir={manifest.parent}", *command]
    outcome = await run_sandboxed(command, folder, settings, _MAX_JSON_BYTES)
    if outcome.exit_code == _NOT_FOUND and outcome.output.startswith("env:"):
        raise ToolError("Rust is not installed on the machine that Corvid runs on.")
    report = await asyncio.to_thread(_summarise, outcome.output)
    if outcome.stopped:
        raise ToolError(f"{outcome.stopped}\n{report}".strip())
    verdict = "failed" if outcome.exit_code else "succeeded"
    return ToolOutput(f"cargo {action} {verdict}.\n{report}".strip(), truncated=outcome.truncated)


def _summarise(output: str) -> str:
    """Counts first, then errors, warnings, and what tests, the program or cargo itself printed."""
    diagnostics: dict[str, str] = {}  # By text: a library and its tests report the same fault.
    printed = []
    for line in output.splitlines():
        event = _event(line)
        if event is None and not _NOISE.match(line):
            printed.append(line)
        elif event and event["reason"] == "compiler-message":
            message = event["message"]
            if message["level"] in ("error", "warning"):
                diagnostics[_describe(message)] = message["level"]
    errors = [text for text, level in diagnostics.items() if level == "error"]
    warnings = [text for text, level in diagnostics.items() if level == "warning"]
    lines = [f"Compiler errors: {len(errors)}, warnings: {len(warnings)}."] if diagnostics else []
    if totals := _TEST_TOTALS.findall(output):
        passed, failed = (sum(map(int, column)) for column in zip(*totals, strict=True))
        lines.append(f"Tests passed: {passed}, failed: {failed}.")
    lines += (errors + warnings)[:_MAX_DIAGNOSTICS]
    if len(diagnostics) > _MAX_DIAGNOSTICS:
        lines.append(f"({len(diagnostics) - _MAX_DIAGNOSTICS} more not shown)")
    return "\n".join(lines + printed)


def _event(line: str) -> dict[str, Any] | None:
    if not line.startswith('{"reason":'):
        return None
    try:
        event: dict[str, Any] = json.loads(line)
    except ValueError:
        return None
    # A test may print JSON of its own.
    is_cargos = "package_id" in event or event["reason"] == "build-finished"
    return event if is_cargos else None


def _describe(message: dict[str, Any]) -> str:
    code = f"[{message['code']['code']}]" if message.get("code") else ""
    lines = [f"{message['level']}{code}: {message['message']}"]
    span = next((span for span in message["spans"] if span["is_primary"]), None)
    if span:
        lines[0] = f"{span['file_name']}:{span['line_start']}:{span['column_start']}: {lines[0]}"
        lines += [f"  | {source['text'].strip()}" for source in span["text"][:1]]
    lines += [f"  {span['label']}" for span in message["spans"] if span["label"]]
    for child in message["children"]:
        # Notes on a located fault are mostly boilerplate; a linker error has nothing else.
        if child["level"] == "help" or span is None:
            fixes = [part["suggested_replacement"] for part in child["spans"]]
            shown = "".join(f" `{fix.strip()}`" for fix in fixes if fix)
            lines.append(f"  {child['level']}: {child['message']}{shown}")
    return "\n".join(lines)
