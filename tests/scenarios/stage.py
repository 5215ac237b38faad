"""All of Corvid on the stand-ins, set up as docs/recipes.md says."""

import asyncio
import re
import tomllib
from pathlib import Path

from sqlmodel import select

from bots.cli import platforms
from core.app.assistant import Assistant
from core.store import work
from core.store.work import Work
from tests.waiting import until

RECIPES = Path(__file__).parents[2] / "docs" / "recipes.md"


def recipe(platform, ids=None):
    """The settings under the heading that names the platform, with these ids replaced."""
    section = rf"(?s)\n## [^\n]* on {platform}\n.*?```toml\n(.*?)```"
    toml = re.search(section, RECIPES.read_text())[1]
    for written, real in (ids or {}).items():
        toml = toml.replace(written, real)
    return tomllib.loads(toml)


def quote_first_passage(request):
    """A model that says what it was given, and so shows what reached the prompt."""
    given = (
        one["content"] or "" for one in request["messages"][::-1] if one["role"] != "assistant"
    )
    found = (re.search(r"(?m)^(\[\d+\]) .*\n(.*)", text) for text in given)
    passage = next(filter(None, found), None)  # of those that came last
    return f"{passage[2]} {passage[1]}" if passage else "I don't know."


class Stage:
    def __init__(self, make_services, discord=None, slack=None):
        self._make_services = make_services
        self._discord, self._slack = discord, slack
        self._running = None

    async def start(self, settings):
        servers = {"discord": self._discord, "slack": self._slack}
        tokens = {name: server.settings for name, server in servers.items() if server}
        self.services = self._make_services(**settings, **tokens)
        platforms.add_outlets(self.services)
        self._running = asyncio.create_task(self._run(Assistant(self.services)))
        parts = self.services.health.parts
        await until(lambda: all(name in parts and parts[name].ok for name in tokens))
        await until(lambda: not self._discord or self._discord.ready)

    async def stop(self):
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def settle(self):
        """Wait until Corvid has taken in all that happened, and has done all that is due."""
        await until(self._has_heard_all)
        await until(lambda: not self.services.db.run(self._due))

    async def run_job(self, kind):
        work_id = await self.services.work.enqueue(kind, {})
        await self.settle()
        return self.services.db.run(work.get, work_id)

    async def _run(self, assistant):
        async with assistant.running():
            await asyncio.gather(*(bot.run() for bot in platforms.connectors(assistant).values()))

    def _has_heard_all(self):
        if self._discord:
            client = self.services.outlets["discord"].lookups.gateway
            handling = (task.get_name().startswith("discord.py") for task in asyncio.all_tasks())
            sent = len(self._discord.gateway.session.events)
            if not client or client.ws.sequence < sent or any(handling):
                return False
        return not self._slack or self._slack.all_acked()

    def _due(self, session):
        due = (Work.status == "queued") & (Work.due_at <= self.services.clock.now())
        return session.exec(select(Work.id).where(due | (Work.status == "running"))).all()
