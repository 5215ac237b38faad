"""Which tools are on, and MCP servers that are reached by URL."""

import re
from urllib.parse import urlsplit

import streamlit as st

from core.admin.insight import status
from core.admin.insight.viewer import Viewer
from core.base.errors import CorvidError
from core.settings.mcp import McpServer
from dashboard import text
from dashboard.settings import tool_limits
from dashboard.settings.form import LOCKED, Form, form, remove_button, save


def show(viewer: Viewer) -> None:
    tools = viewer.deps.tools.all()
    rules = {f"{name}_*": f"All of the MCP server {name}" for name in viewer.deps.settings.mcp}
    rules |= {group: f"The group {group}" for group in sorted({tool.group for tool in tools})}
    rules |= {tool.name: tool.name for tool in tools}
    with form(viewer, "tools", "Tools") as fields:
        fields.names("tools.off", "Off for everyone", rules, "None")
        fields.names("tools.admins_only", "For admins only", rules, "None")
        fields.save_button()
    tool_limits.show(viewer, rules)
    for name, server in viewer.deps.settings.mcp.items():
        _server(viewer, name, server)
    _new_server(viewer)


def _server(viewer: Viewer, name: str, server: McpServer) -> None:
    parts = viewer.db.run(status.running_parts, viewer.deps.clock.now())
    part = next((one for one in parts if one.part == f"mcp:{name}"), None)
    state = text.tag(*("up", "good") if part.ok else ("down", "poor")) if part else ""
    host = urlsplit(server.url.get_secret_value()).hostname if server.url else "a program"
    facts = text.quiet(state, host or "", part.detail if part else "not connected yet")
    if viewer.deps.live_settings.is_locked(f"mcp.{name}.url"):
        with st.card(f":material/lock: MCP server {text.literal(name)}", caption=LOCKED):
            text.show(facts)
        return
    with form(viewer, f"mcp_{name}", f"MCP server {name}") as fields:
        text.show(facts)
        _server_fields(fields, name)
        with st.container(horizontal=True):
            is_saved = fields.submitted()
            remove_button(viewer, "Remove", [f"mcp.{name}."])
        if is_saved:
            fields.save()


def _new_server(viewer: Viewer) -> None:
    about = "A server that is a program on the host can only be added in corvid.toml."
    with form(viewer, "new_mcp", "Add an MCP server", about) as fields:
        key = f"mcp_name_{st.session_state.get('actions_done', 0)}"
        name = st.text_input("Name", placeholder="Its tools' names start with it", key=key).strip()
        _server_fields(fields, "")
        if not fields.submitted("Add"):
            return
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name):
            raise CorvidError("Give it a name of letters, digits, - and _.")
        if name.lower() in map(str.lower, viewer.deps.settings.mcp):
            raise CorvidError(f"There is a server named {name} already.")
        if "mcp..url" not in fields.asked:
            raise CorvidError("Give its address.")
        save(viewer, {n.replace("..", f".{name}."): value for n, value in fields.asked.items()})


def _server_fields(fields: Form, name: str) -> None:
    with st.grid(2, min_column_width=260):
        fields.secret(f"mcp.{name}.url", "Address", "https://…")
        headers = f"mcp.{name}.headers"
        if typed := fields.secret(headers, "Token or header", "A bearer token, or Name: value"):
            header = re.fullmatch(r"([\w-]+): +(.+)", typed)
            bearer = f"Bearer {typed.removeprefix('Bearer ')}"
            fields.asked[headers] = {header[1]: header[2]} if header else {"Authorization": bearer}
    fields.switch(f"mcp.{name}.trusted", "Run its tools without asking for approval")
