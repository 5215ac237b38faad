"""Slack's surface for agents: a working status with its stop button, and suggested prompts.

An app with an older manifest lacks it, and a workspace may refuse it. Nothing depends on it.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from functools import partial

from bots.slack.errors import Refused
from bots.slack.web import WebApi
from bots.slack.workspace import Workspace
from core.base.errors import CorvidError
from core.types.messages import Address

log = logging.getLogger(__name__)

SCOPE = "assistant:write"
_PATIENCE_SECONDS = 1.0
_CLEARING_SECONDS = 10.0  # a status that is not cleared shows for an hour
_ASK_AGAIN_SECONDS = 3600
_MOST_PROMPTS = 4
_ABOUT_ONE_PLACE = {"channel_not_found", "not_in_channel", "thread_not_found", "invalid_thread_ts"}

# Each with the tool that it needs, the most useful first.
_PROMPTS = [
    ("search_docs", "Ask the team's documents", "Which documents can you answer from?"),
    ("read_chat", "Catch up", "What did I miss in my channels since yesterday?"),
    ("reminders", "Set a reminder", "Remind me tomorrow at 9 to plan my day."),
    ("web_search", "Search the web", "What is in the technology news today?"),
    ("recall", "See what I remember", "What do you know about me?"),
    ("", "See what I can do", "help"),
]


def suggestions(tools: Collection[str]) -> list[dict[str, str]]:
    usable = [(title, text) for tool, title, text in _PROMPTS if not tool or tool in tools]
    return [{"title": title, "message": text} for title, text in usable[:_MOST_PROMPTS]]


class AgentView:
    def __init__(self, web: WebApi, workspace: Workspace) -> None:
        self._workspace = workspace
        self._web = web
        self._refused_until: dict[str, float] = {}

    async def show_working(self, address: Address, is_working: bool) -> bool:
        """A status belongs to a thread. False if it was not shown."""
        place = address.place
        if not place.thread or address.private:
            return False
        call = partial(
            self._web.agents_sessions_setStatus,
            channel_id=place.channel,
            thread_ts=place.thread,
            status="processing" if is_working else "active",
        )
        return await self._try(
            "status", call, _PATIENCE_SECONDS if is_working else _CLEARING_SECONDS
        )

    async def suggest(self, channel: str, tools: Collection[str]) -> None:
        call = partial(
            self._web.assistant_threads_setSuggestedPrompts,
            channel_id=channel,
            prompts=suggestions(tools),
        )
        await self._try("prompts", call, _PATIENCE_SECONDS)

    async def _try(self, what: str, call: Callable[[], Awaitable[object]], seconds: float) -> bool:
        if time.monotonic() < self._refused_until.get(what, 0):
            return False
        try:
            async with asyncio.timeout(seconds):
                if SCOPE not in ((await self._workspace.me()).scopes or [SCOPE]):
                    return False
                await call()
        except (CorvidError, TimeoutError) as error:
            log.info("Going on without Slack's agent %s. %s", what, error)
            if isinstance(error, Refused) and error.code not in _ABOUT_ONE_PLACE:
                self._refused_until[what] = time.monotonic() + _ASK_AGAIN_SECONDS
            return False
        return True
