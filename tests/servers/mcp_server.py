"""An MCP server on the official SDK. Run it with no argument for stdio, or with a port for HTTP."""

import os
import sys

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.responses import PlainTextResponse

TOKEN = "token-of-the-test-server"
READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer("notes", log_level="ERROR")
notes = []


@server.tool(annotations=READ_ONLY)
def add(a: int, b: int = 10) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def save(text: str) -> str:
    """Save a note."""
    notes.append(text)
    return f"{len(notes)} saved"


@server.tool()
def fail(reason: str) -> str:
    """Fail with a reason."""
    raise ToolError(reason)


@server.tool()
def picture() -> Image:
    """Draw a picture."""
    return Image(data=b"not really", format="png")


@server.tool()
def variable(name: str) -> str:
    """Read an environment variable."""
    return os.environ.get(name, "unset")


@server.tool()
def authorization(ctx: Context) -> str:
    """Repeat the request's credentials, as a careless server might."""
    request = ctx.request_context.request
    return f"{request.headers['authorization']} at {request.url}"


@server.tool()
async def hang() -> str:
    """Never answer."""
    await anyio.sleep_forever()


@server.tool()
def pid() -> int:
    """Give the server's process id."""
    return os.getpid()


@server.tool()
def crash() -> str:
    """End the server's process."""
    os._exit(1)


def with_token(app):
    async def guarded(scope, receive, send):
        allowed = (b"authorization", f"Bearer {TOKEN}".encode()) in scope.get("headers", [])
        refusal = PlainTextResponse("Unauthorized", 401)
        await (app if allowed or scope["type"] == "lifespan" else refusal)(scope, receive, send)

    return guarded


if __name__ == "__main__":
    if sys.argv[1:]:
        app = with_token(server.streamable_http_app())
        uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
    else:
        server.run()
