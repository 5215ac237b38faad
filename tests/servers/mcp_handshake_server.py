"""A stdio MCP server of the 2025 protocol, without the SDK. Its arguments name its tools.

It lists two tools a page. Calling `grow` adds a tool a moment later, and announces it.
"""

import json
import sys
import threading

PAGE = 2
names = sys.argv[1:]


def send(**message):
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    sys.stdout.flush()


def initialize(_):
    return {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {"listChanged": True}},
        "serverInfo": {"name": "handshake", "version": "1"},
    }


def list_tools(params):
    start = int(params.get("cursor") or 0)
    page = names[start : start + PAGE]
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in page]
    more = start + PAGE < len(names)
    return {"tools": tools} | ({"nextCursor": str(start + PAGE)} if more else {})


def grow():
    names.append("grown")
    send(method="notifications/tools/list_changed")


def call_tool(params):
    if params["name"] == "grow":
        threading.Timer(1, grow).start()
    if params["name"] == "garble":
        return {"content": "not a list"}
    return {"content": [], "structuredContent": {"called": params["name"]}}


METHODS = {"initialize": initialize, "tools/list": list_tools, "tools/call": call_tool}

print("Servers often print a banner where only JSON belongs.", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if method := METHODS.get(request["method"]):
        send(id=request["id"], result=method(request.get("params") or {}))
    elif "id" in request:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
