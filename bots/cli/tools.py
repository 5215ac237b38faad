"""`corvid tools`: see the tools, and try one by hand."""

import json
from typing import Annotated

import typer

from bots.cli.common import Json, console, emit, errors, run_with_services
from core.app.services import Services
from core.plugin.tool import Tool
from core.plugin.tool_access import refusal
from core.plugin.tool_context import ToolContext, ToolResult
from core.types.messages import Message

app = typer.Typer(help="List the tools, or call one by hand.")

_MCP_WAIT_SECONDS = 30


@app.command("list")
def list_tools(as_json: Json = False) -> None:
    """List every tool with its arguments."""

    async def show(services: Services) -> None:
        caller = await services.directory.local()
        async with services.mcp_servers(wait_seconds=_MCP_WAIT_SECONDS):
            for tool in services.tools.all():
                reason = refusal(tool, caller, services.settings.tools)
                _show(tool, reason, services.tools.needs_approval(tool), as_json)

    run_with_services(show)


def _show(tool: Tool, reason: str | None, needs_approval: bool, as_json: bool) -> None:
    if as_json:
        fields = {
            name: getattr(tool, name) for name in ("name", "description", "group", "parameters")
        }
        emit(fields | {"available": reason is None, "needs_approval": needs_approval})
        return
    required = tool.parameters.get("required", [])
    names = tool.parameters.get("properties", {})
    arguments = ", ".join(name if name in required else f"{name}?" for name in names)
    remarks = [tool.group, reason, "needs approval" if needs_approval else None]
    console.print(f"{tool.name}({arguments})  [{'; '.join(filter(None, remarks))}]", style="bold")
    console.print(f"    {tool.description}", soft_wrap=True)


@app.command()
def call(
    name: Annotated[str, typer.Argument(help="The tool.")],
    arguments: Annotated[str, typer.Argument(help="Its arguments, as a JSON object.")] = "{}",
    as_json: Json = False,
) -> None:
    """Call a tool. Typing this command is the approval. Exits with 1 if the tool fails."""

    async def run(services: Services) -> ToolResult:
        # The person typed the arguments, so a URL in them is one that they supplied.
        message = Message.direct(_unescaped(arguments), "cli")
        ctx = ToolContext(
            services.settings, services.clock, await services.directory.caller_of(message), message
        )
        if services.tools.get(name):
            return await services.tools.call(name, arguments, ctx)
        async with services.mcp_servers(wait_seconds=_MCP_WAIT_SECONDS):
            return await services.tools.call(name, arguments, ctx)

    result = run_with_services(run)
    if as_json:
        emit(result.model_dump(mode="json", exclude={"coverage"}))
    elif result.ok:
        console.print(result.output, soft_wrap=True)
    else:
        errors.print(f"corvid: {result.error}", soft_wrap=True)
    raise typer.Exit(0 if result.ok else 1)


def _unescaped(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments
