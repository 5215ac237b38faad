"""What the model is told about Corvid itself: who reads the reply, and what it can do here."""

import re

from core.agent.turn import Turn
from core.knowledge.reading import readable
from core.llm.tokens import clip, estimate
from core.plugin.feature import Command
from core.text.prompts import render
from core.types.messages import CHAT_PLATFORMS

# Only a hint: every prompt names the commands and tools, and this adds what they are for.
_ASKS_ABOUT_CORVID = re.compile(
    r"\b(?:what|which|how)\b.{0,40}\b(?:use you|you (?:do|help|see|read|access|work|have|know))\b"
    r"|\bwho are you\b|\byour (?:\w+ )?(?:commands?|sources|features|tools|\w*abilities)\b"
    r"|\b(?:what|which) (?:commands|documents|docs)\b|\bare you (?:able|connected)\b",
    re.IGNORECASE,
)
_MOST_DOCUMENTS = 30


def in_brief(turn: Turn, has_documents: bool) -> str:
    """For the system prompt. It stays the same while a person talks in one place."""
    own = [name for name, tool in turn.tools.items() if tool.group != "mcp"]
    return render(
        "about",
        readers=_readers(turn),
        prefix=_prefix(turn),
        commands=[command.name for command in _commands(turn)],
        tools=own,
        apps=list(_apps(turn)),
        has_documents=has_documents,
        remembers=turn.caller.remembers,
    )


async def in_full(turn: Turn) -> str:
    """For a question about Corvid; otherwise empty."""
    if len(turn.question) > 200 or not _ASKS_ABOUT_CORVID.search(turn.question):
        return ""
    library = await turn.deps.db.call(readable, turn.caller)
    # Each check is a call to the platform, so only the documents that are named get one.
    if await turn.recheck.must_read_again(one.ref for one in library[:_MOST_DOCUMENTS]):
        return await in_full(turn)
    named = turn.recheck.without_unchecked(library[:_MOST_DOCUMENTS])
    turn.state.sources |= {one.ref for one in named}
    text = render(
        "about_in_full",
        prefix=_prefix(turn),
        commands=_commands(turn),
        documents=[one.source for one in named],
        more_documents=max(len(library) - _MOST_DOCUMENTS, 0),
        apps=_apps(turn),
    )
    turn.state.wanted_tools += ["list_documents"] * (len(library) > _MOST_DOCUMENTS)
    text = clip(text, turn.budget.total // 4)
    turn.budget.spend("instructions", estimate(text))
    return text


def _readers(turn: Turn) -> str:
    place = turn.caller.place
    where = f" on {place.platform.title()}" if place.platform in CHAT_PLATFORMS else ""
    if place.kind == "dm":
        return f"Only the asker sees your reply{where}"
    kinds = {
        "open": "an open channel",
        "private": "a private channel",
        "shared": "a channel shared with outsiders",
    }
    thread = "a thread of " * (place.kind == "thread")
    return f"Everyone who can read {thread}{kinds[place.visibility]}{where} sees your reply"


def _prefix(turn: Turn) -> str:
    return "/corvid " if turn.message.place.platform == "slack" else "/"


def _commands(turn: Turn) -> list[Command]:
    every = (command for feature in turn.deps.features for command in feature.commands)
    return [command for command in every if turn.caller.is_admin or not command.admin]


def _apps(turn: Turn) -> dict[str, list[str]]:
    """The names of the usable tools of each MCP server."""
    apps: dict[str, list[str]] = {}
    for tool in turn.tools.values():
        if tool.group == "mcp":
            apps.setdefault(tool.server or tool.name, []).append(tool.name)
    return apps
