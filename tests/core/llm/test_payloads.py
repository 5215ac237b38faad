"""Servers that bend the streaming protocol."""

import asyncio
import json

import pytest
from aiohttp import web

from core.types.llm import ModelUnavailable
from tests.core.llm.chat import ask
from tests.servers.base import LoopbackServer

TEXT = "Line\u2028separator"
CHUNK = json.dumps({"choices": [{"delta": {"content": TEXT}}]}, ensure_ascii=False)


class RawServer(LoopbackServer):
    def __init__(self, body, lingers=False):
        self.body, self.lingers = body, lingers

    def add_routes(self, app):
        app.router.add_post("/chat/completions", self.chat)

    async def chat(self, request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(self.body.encode())
        if self.lingers:
            await asyncio.Event().wait()
        return response


@pytest.mark.parametrize("lingers", [False, True])
async def test_reply_is_whole_at_done_even_if_the_connection_stays_open(compatible, lingers):
    with RawServer(f": ping\r\n\r\ndata:{CHUNK}\r\n\r\ndata: [DONE]\r\n\r\n", lingers) as server:
        assert (await compatible(base_url=server.url).complete(ask())).message.content == TEXT


@pytest.mark.parametrize(
    "body",
    [
        f"data: {CHUNK}\n\n",
        f'data: {CHUNK}\n\ndata: {{"error": {{"message": "Overloaded"}}}}\n\ndata: [DONE]\n\n',
        "<html>Sign in</html>",
        '{"choices": []}',
        "[1]",
        "",
    ],
)
async def test_unfinished_or_senseless_reply_is_no_answer(compatible, body):
    with RawServer(body) as server, pytest.raises(ModelUnavailable, match="not answering"):
        await compatible(base_url=server.url).complete(ask())
