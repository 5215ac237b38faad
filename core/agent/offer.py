"""Which tools a prompt offers.

Schemas are dear, so a conversation starts with the few that it seems to need. They stand first in
a request, where any change undoes the provider's cache, so the list is then only added to.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from core.agent.conversation import Conversation
from core.agent.router.corpus import built_in_labels
from core.agent.turn import Turn
from core.base.errors import CorvidError
from core.llm.tokens import clip, tool_tokens
from core.plugin.tool import Tool
from core.types.llm import ToolSpec

_TEXT = {"type": "string"}
MORE_TOOLS = ToolSpec(
    name="more_tools",
    description="Get a tool that you lack: web, documents, files, maths, time, reminders, apps…",
    parameters={"type": "object", "properties": {"need": _TEXT}, "required": ["need"]},
)
# It calls the model, so the loop runs it and not the registry.
SUMMARIZE_DOCUMENT = ToolSpec(
    name="summarize_document",
    description="Get notes on all of a document that is too long to read, with an optional focus.",
    parameters={
        "type": "object",
        "properties": {"name": _TEXT, "focus": _TEXT},
        "required": ["name"],
    },
)
# The router never offers these, so `widen` goes by the model's words.
_NEEDS = {
    "query_tables": re.compile(r"(?i)\btables?\b|sql|sheet|csv|xlsx|excel"),
    "send_chart": re.compile(r"(?i)chart|graph|plot|visuali"),
    "send_table": re.compile(r"(?i)export|sheet|csv|xlsx|excel"),
    "send_file": re.compile(r"(?i)\bfiles?\b|attach|download|csv|xlsx|excel"),
}
_LIKELIEST = 3
_MOST_OFFERED = 120  # providers take 128
_SETTLED_AFTER_TURNS = 3
_USUAL_TOKENS = 350


def usual_tokens(turn: Turn) -> int:
    """The room to set aside before it is known which tools will be offered."""
    return _USUAL_TOKENS + _tokens(turn, _standing_apps(turn))


def first_tools(turn: Turn, past: Conversation) -> list[str]:
    route, usable = turn.route, turn.tools
    if not turn.options.router_help:
        return list(usable)
    last = past.exchanges[-1].kept if past.exchanges else None
    likely = route.tools[:_LIKELIEST]
    if not route.sure and len(past.exchanges) >= _SETTLED_AFTER_TURNS and turn.budget.tools:
        likely = [name for name in likely if _is_worth_a_guess(usable[name])]
    needed = [
        *_standing_apps(turn),
        *turn.state.wanted_tools,
        *_asked_for(turn),
        *with_companions(turn, likely),
    ]
    if turn.has_small_model or last is None:
        return _usable(turn, needed)
    needed += with_companions(turn, _usable(turn, (call.name for call in last.calls)))
    kept = _usable(turn, last.offered)
    is_affordable = _tokens(turn, set(kept) - set(needed)) <= turn.budget.tools
    return _usable(turn, [*kept, *needed] if is_affordable else needed)


def lasting_tools(turn: Turn) -> list[str]:
    """Those that the next turn starts with. Memory is changed only when a message asks for it."""
    offered = turn.state.offered if turn.options.mode == "chat" else []
    return [
        name for name in offered if name not in turn.tools or turn.tools[name].group != "memory"
    ]


def specs(turn: Turn) -> list[ToolSpec]:
    if is_coached(turn) and turn.route.sure:
        return []
    state = turn.state
    state.offered = _usable(turn, [*state.offered, *state.wanted_tools])
    own = [_spec(turn, name) for name in state.offered]
    return own if set(state.offered).issuperset(turn.tools) else [MORE_TOOLS, *own]


async def widen(turn: Turn, need: str) -> str:
    """Offer the tools that fit what the model asked for, and name the others."""
    usable, deps = turn.tools, turn.deps
    need = re.sub(r'^\W*need\W*|["}\s]*$', "", need[:300])
    words = re.findall(r"[\w-]+", need.lower())
    found = [name for name in usable if name.lower() in words]
    with suppress(CorvidError):
        for text in (need, f"{need}: {turn.question}") if not found else ():
            vector = (await deps.embedder.embed([text]))[0]
            route = await deps.router.route(text, vector, list(usable.values()))
            found += route.tools[:_LIKELIEST]
    found += [name for name, pattern in _NEEDS.items() if name in usable and pattern.search(need)]
    found += [name for name, tool in usable.items() if tool.server.lower() in words][:1]
    common = [name for name, tool in usable.items() if tool.group not in ("mcp", "workspace")]
    new = with_companions(turn, found or common)
    turn.state.offered = _usable(turn, [*turn.state.offered, *new][-_MOST_OFFERED:])
    others = ", ".join(name for name in usable if name not in turn.state.offered)
    rest = f" Others, to ask for by name: {clip(others, turn.budget.result)}." if others else ""
    return f"You now have: {', '.join(turn.state.offered) or 'none'}.{rest}"


def with_companions(turn: Turn, names: list[str]) -> list[str]:
    """A search is followed by reading, and work on files or in an app takes several tools."""
    if not names:
        return []
    usable = turn.tools
    chosen = [usable[name] for name in names if name in usable]
    companions = ["web_reader"] if names[0] == "web_search" else []
    if chosen and chosen[0].group == "workspace":
        companions = [name for name, tool in usable.items() if tool.group == "workspace"]
    servers = {tool.server for tool in chosen if tool.server and not turn.has_small_model}
    room = turn.budget.total // 4
    for name, tool in usable.items():
        if tool.server in servers and (room := room - _tokens(turn, [name])) >= 0:
            companions.append(name)
    return _usable(turn, [*names, *companions])


def is_coached(turn: Turn) -> bool:
    """Whether code stands in for the judgement that a small model lacks."""
    is_plain = turn.options.mode == "chat" and not turn.state.images
    return turn.has_small_model and is_plain and turn.options.router_help


def _is_worth_a_guess(tool: Tool) -> bool:
    """The model can't know that it should ask for an app's tool, or for a package's action."""
    is_added_action = tool.side_effects and tool.name not in built_in_labels()
    return is_added_action or tool.group in ("mcp", "workspace")


def _asked_for(turn: Turn) -> list[str]:
    """Those that the message's words call for, and that can do no harm."""
    harmless = (tool for tool in turn.tools.values() if not tool.side_effects)
    return [
        tool.name for tool in harmless if tool.is_asked_for and tool.is_asked_for(turn.question)
    ]


def _standing_apps(turn: Turn) -> list[str]:
    """A description says little of when an app is needed, so a few are always offered."""
    apps = [name for name, tool in turn.tools.items() if tool.group == "mcp"]
    return apps if _tokens(turn, apps) <= turn.budget.tools // 2 else []


def _usable(turn: Turn, names: Iterable[str]) -> list[str]:
    reads = "read_document" in turn.tools and not turn.has_small_model
    own = (SUMMARIZE_DOCUMENT.name,) if reads else ()
    return [name for name in dict.fromkeys(names) if name in turn.tools or name in own][
        :_MOST_OFFERED
    ]


def _spec(turn: Turn, name: str) -> ToolSpec:
    if (tool := turn.tools.get(name)) is None:
        return SUMMARIZE_DOCUMENT
    return ToolSpec(name=name, description=tool.description, parameters=tool.parameters)


def _tokens(turn: Turn, names: Iterable[str]) -> int:
    return tool_tokens([_spec(turn, name) for name in names])
