"""The workspace tools, as the model sees them."""

import asyncio
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from core.delivery.files import MAX_FILE_BYTES, file_name, without_formulas
from core.plugin.tool import Tool, tool, tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.plugin.tool_limits import check_length
from core.settings.workspace import WorkspaceSettings
from core.tools.deps import ToolDeps
from core.tools.workspace import files
from core.tools.workspace.cargo import run_cargo
from core.tools.workspace.location import folder_for
from core.tools.workspace.policy import check_script
from core.tools.workspace.sandbox import MAX_OUTPUT_BYTES, run_sandboxed
from core.tools.workspace.system import describe_system
from core.types.outlet import File

_MAX_TEST_NAME_CHARACTERS = 200
_NOTE_CHARACTERS = 200  # room for a line that says how a command ended, or what was left out
_SANDBOX_SECONDS = 10  # to set up and clear away, beyond the command's own time


@tool(group="workspace", max_output=files.PAGE_CHARACTERS, status="Listing files")
def list_files(ctx: ToolContext, path: str = ".", recursive: bool = False) -> ToolOutput:
    """List the files and folders in the workspace, or in one of its folders."""
    return files.listing(folder_for(ctx), path, recursive=recursive)


@tool(
    group="workspace", max_output=files.PAGE_CHARACTERS + _NOTE_CHARACTERS, status="Reading a file"
)
def read_file(
    ctx: ToolContext, path: str, start_line: Annotated[int, Field(ge=1)] = 1
) -> ToolOutput:
    """Read a text or source code file in the workspace. A long file comes a page at a time."""
    return files.page(folder_for(ctx), path, start_line)


@tool(group="workspace", side_effects=True, needs_approval=True, status="Writing a file")
def write_file(ctx: ToolContext, path: str, content: Annotated[str, "The whole file"]) -> str:
    """Create or replace a text file in the workspace. Missing folders are created."""
    data = content.encode(errors="replace")
    folder_for(ctx).write(path, data)
    return f"Wrote {len(data):,} bytes to {path}."


@tool(
    group="workspace",
    side_effects=True,
    needs_approval=True,
    max_output=MAX_OUTPUT_BYTES,
    status="Running a command",
)
async def run_shell(ctx: ToolContext, command: str) -> ToolOutput:
    """Run a bash command, pipeline or script in the workspace folder.

    It has no network and no terminal, and only its changes to that folder are kept.
    """
    settings = ctx.settings.workspace
    command = command.replace("\r\n", "\n")
    await asyncio.to_thread(check_script, command, settings.allowed_commands)
    folder = await asyncio.to_thread(folder_for, ctx)
    room = MAX_OUTPUT_BYTES - _NOTE_CHARACTERS
    outcome = await run_sandboxed(["bash", "-c", "--", command], folder, settings, room)
    if outcome.stopped or outcome.exit_code:
        ending = outcome.stopped or f"Exit code {outcome.exit_code}."
        raise ToolError(f"{ending}\n{outcome.output}".strip(), truncated=outcome.truncated)
    return ToolOutput(outcome.output or "Done, with no output.", truncated=outcome.truncated)


@tool(
    group="workspace",
    side_effects=True,
    needs_approval=True,
    max_output=files.PAGE_CHARACTERS,
    status="Running cargo",
)
async def cargo(
    ctx: ToolContext,
    action: Literal["check", "build", "test"],
    path: Annotated[str, "The folder that holds Cargo.toml"] = ".",
    test_name: Annotated[
        str, "Run only tests with this in their name", Field(pattern=r"^[\w:]*$")
    ] = "",
) -> ToolOutput:
    """Check, build or test a Rust project in the workspace. Reports compiler errors and tests."""
    check_length("test name", test_name, _MAX_TEST_NAME_CHARACTERS)
    folder = await asyncio.to_thread(folder_for, ctx)
    return await run_cargo(action, path, test_name, folder, ctx.settings.workspace)


@tool(group="workspace", status="Looking at the machine")
def system_info(ctx: ToolContext) -> str:
    """Describe the machine that Corvid runs on: operating system, CPU, memory, disk and uptime."""
    return describe_system(folder_for(ctx).root)


@tool_with_deps(group="workspace", status="Sending a file")
async def send_workspace_file(deps: ToolDeps, ctx: ToolContext, path: str) -> str:
    """Send a file of the workspace with your answer, for the person to download."""
    data = await asyncio.to_thread(lambda: folder_for(ctx).read(path, MAX_FILE_BYTES))
    file = await asyncio.to_thread(without_formulas, File(file_name(path), data))
    return await deps.delivery.send_with_answer(ctx.message, ctx.turn_id, file)


def workspace_tools(settings: WorkspaceSettings) -> list[Tool]:
    seconds = settings.timeout_seconds + _SANDBOX_SECONDS
    commands = [replace(command, timeout_seconds=seconds) for command in (run_shell, cargo)]
    writers = [] if settings.read_only else [write_file]
    return [list_files, read_file, *writers, *commands, system_info]
