"""Scripted plans, and a search engine whose results depend on the query."""

import asyncio
import json

from aiohttp import web

from core.store import turns
from core.types.events import Planned
from tests.servers.base import LoopbackServer


def step(title, tool, given="", **fields):
    text = given if isinstance(given, str) else json.dumps(given)
    return {"title": title, "kind": "tool", "tool": tool, "input": text, **fields}


def search(title, query, **fields):
    return step(title, "search", query, **fields)


def plan(*steps):
    return {"steps": list(steps)}


def last_plan(services, turn_id):
    events = services.db.run(turns.events, turn_id)
    shown = [event for event in events if isinstance(event, Planned)][-1]
    return {one.title: one.status for one in shown.steps}


class SearchEngine(LoopbackServer):
    """SearXNG. A query finds the entries of `index` whose key it contains."""

    def __init__(self):
        self.index = {}
        self.pages = {}
        self.queries = []
        self.held = set()  # queries that get no reply while they are in here

    @property
    def settings(self):
        return {"searxng_url": self.url, "allowed_hosts": ["127.0.0.1"], "off": ["wikipedia"]}

    def add_routes(self, app):
        app.add_routes([web.get("/search", self._search), web.get("/{name}", self._page)])

    async def _search(self, request):
        self.queries.append(query := request.query["q"])
        while query in self.held:
            await asyncio.sleep(0.02)
        found = [
            {"url": f"{self.url}/{key}", "title": key, "content": text}
            for key, text in self.index.items()
            if key in query.lower()
        ]
        return web.json_response({"results": found})

    async def _page(self, request):
        text = self.pages.get(request.match_info["name"])
        return web.Response(text=text) if text else web.Response(status=404)
