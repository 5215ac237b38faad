"""The stand-in's HTTP side: authorisation, request bodies, a log of calls, and planned faults."""

import asyncio
import json
import math
import re
import threading
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from tests.servers.base import LoopbackServer
from tests.servers.discord.gateway import Gateway
from tests.servers.discord.posts import File
from tests.servers.discord.rest import ROUTES
from tests.servers.discord.rules import Refusal

PREFIX = "/api/v10"
SEND = r"POST /channels/\d+/messages$"
EDIT = r"PATCH /channels/\d+/messages/"


@dataclass
class Call:
    line: str  # such as "POST /channels/1/messages"
    ids: dict
    query: dict
    body: dict | list | None = None
    files: list[File] = field(default_factory=list)
    status: int = 0


@dataclass
class Fault:
    pattern: str
    skip: int
    times: int
    refusal: Refusal | None
    stalls: bool = False
    hit: threading.Event = field(default_factory=threading.Event)

    def applies(self, call):
        if not re.match(self.pattern, call.line):
            return False
        self.skip -= 1
        return -self.times <= self.skip < 0


class Wire(LoopbackServer):
    token = "discord-test-token"

    def __init__(self):
        self.lock = threading.RLock()
        self.gateway = Gateway(self)
        self.calls = []
        self.uploads = {}
        self._faults = []

    @property
    def api_url(self):
        return self.url + PREFIX

    @property
    def gateway_url(self):
        return f"ws://127.0.0.1:{self.port}/gateway"

    @property
    def env(self):
        """The variables that point Corvid at this server."""
        return {
            "DISCORD_TOKEN": self.token,
            "CORVID_DISCORD_API_URL": self.api_url,
            "CORVID_DISCORD_GATEWAY_URL": self.gateway_url,
        }

    @property
    def settings(self):
        """The same, as the `discord` section."""
        return {"token": self.token, "api_url": self.api_url, "gateway_url": self.gateway_url}

    @property
    def refused(self):
        return [call for call in self.calls if call.status >= 400]

    def fail(self, pattern=SEND, status=503, code=0, skip=0, times=1):
        """Refuse calls whose line matches, after letting `skip` of them through."""
        return self._plan(Fault(pattern, skip, times, Refusal(status, code, "Planned fault")))

    def rate_limit(self, pattern=SEND, retry_after=0.8, skip=0, times=1):
        refusal = Refusal(429, 0, "You are being rate limited.", retry_after=retry_after)
        return self._plan(Fault(pattern, skip, times, refusal))

    def stall(self, pattern=SEND, skip=0):
        """Carry out one call and never respond. The result's `hit` is set once that happens."""
        return self._plan(Fault(pattern, skip, 1, None, stalls=True))

    def keep_only(self, *patterns):
        """Be a simpler server, with no routes but logging in and these."""
        kept = "|".join([r"GET /users/@me$", "GET /oauth2/", *patterns])
        return self.fail(f"(?!{kept})", status=404, times=math.inf)

    def _plan(self, fault):
        self._faults.append(fault)
        return fault

    def add_routes(self, app):
        app.router.add_get("/gateway", self.gateway.handle)
        app.router.add_get("/attachments/{id}", self._download)
        for method, path, handler in ROUTES:
            app.router.add_route(method, PREFIX + path, partial(self._serve, handler))

    async def _download(self, request):
        if file := self.uploads.get(request.match_info["id"]):
            return web.Response(body=file.data)
        raise web.HTTPNotFound

    async def _serve(self, handler, request):
        call = await _read(request)
        self.calls.append(call)
        fault = next(iter([fault for fault in self._faults if fault.applies(call)]), None)
        try:
            if (
                "token" not in call.ids
                and request.headers.get("Authorization") != f"Bot {self.token}"
            ):
                raise Refusal(401, 0, "401: Unauthorized")
            if fault and fault.refusal:
                raise fault.refusal
            with self.lock:
                body = handler(self, call)
            call.status = 204 if body is None else 200
        except Refusal as refusal:
            call.status, body = refusal.status, refusal.body
        if fault:
            fault.hit.set()
            if fault.stalls:
                await asyncio.Event().wait()
        if body is None:
            return web.Response(status=204)
        # discord.py parses only this exact type, and takes a 429 without Via for a ban.
        headers = {"Content-Type": "application/json", "Via": "1.1 google"}
        return web.Response(status=call.status, body=json.dumps(body).encode(), headers=headers)


async def _read(request):
    line = f"{request.method} {request.path.removeprefix(PREFIX)}"
    call = Call(line, dict(request.match_info), dict(request.query))
    if request.content_type == "multipart/form-data":
        async for part in await request.multipart():
            data = bytes(await part.read())
            if part.name == "payload_json":
                call.body = json.loads(data)
            else:
                call.files.append(File(part.filename, data))
    elif request.can_read_body:
        call.body = await request.json()
    return call
