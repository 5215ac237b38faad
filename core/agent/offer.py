"""Which tools a prompt offers. Schemas are dear, so it starts with the router's few."""

import re
from contextlib import suppress

from core.agent.turn import Turn
from core.base.errors import CorvidError
from core.types.llm import ToolSpec

MORE_TOOLS = ToolSpec(
    name="more_tools",
    description="Get a tool that you need and lack: web, documents, maths, time, reminders, apps…",
    parameters={"type": "object", "properties": {"need": {"type": "string"}}, "required": ["need"]},
)
_LIKELIEST = 3
_MOST_LISTED = 150


def first_tools(turn: Turn) -> list[str]:
    ranked = turn.route.tools
    if not turn.options.router_help:
        return ranked
    likeliest = with_companions(turn, ranked[:_LIKELIEST])
    return list(dict.fromkeys([*likeliest, *turn.state.wanted_tools]))


def specs(turn: Turn) -> list[ToolSpec]:
    if is_coached(turn) and turn.route.sure:
        return []
    usable = turn.tools
    offered = [usable[name] for name in turn.state.offered if name in usable]
    own = [
        ToolSpec(name=t.name, description=t.description, parameters=t.parameters) for t in offered
    ]
    return [MORE_TOOLS, *own] if len(own) < len(usable) else own


async def widen(turn: Turn, need: str) -> str:
    """Offer the tools that fit what the model asked for, and name the others."""
    usable, deps = turn.tools, turn.deps
    need = re.sub(r'^\W*need\W*|["}\s]*$', "", need[:300])
    found = [name for name in usable if name.lower() in re.findall(r"[\w-]+", need.lower())]
    with suppress(CorvidError):
        for text in (need, f"{need}: {turn.question}"):
            vector = (await deps.embedder.embed([text]))[0]
            route = await deps.router.route(text, vector, list(usable.values()))
            found += route.tools[:_LIKELIEST]
    common = [name for name, tool in usable.items() if tool.group not in ("mcp", "workspace")]
    offered = list(dict.fromkeys([*turn.state.offered, *with_companions(turn, found or common)]))
    turn.state.offered = offered
    others = [name for name in usable if name not in offered][:_MOST_LISTED]
    rest = f" Others, to ask for by name: {', '.join(others)}." if others else ""
    return f"You now have: {', '.join(offered) or 'none'}.{rest}"


def with_companions(turn: Turn, names: list[str]) -> list[str]:
    """A search is followed by reading, and work on files takes several tools."""
    if not names:
        return []
    workspace = [name for name, tool in turn.tools.items() if tool.group == "workspace"]
    companions = ["web_reader"] if names[0] == "web_search" else []
    return list(dict.fromkeys([*names, *(workspace if names[0] in workspace else companions)]))


def is_coached(turn: Turn) -> bool:
    """Whether code stands in for the judgement that a small model lacks."""
    is_small = turn.deps.models.profile("action").small
    is_plain = turn.options.mode == "chat" and not turn.state.images
    return is_small and is_plain and turn.options.router_help
