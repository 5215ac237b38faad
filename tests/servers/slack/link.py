"""How events, commands and presses reach the bot: Socket Mode, or signed HTTP requests."""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode
from uuid import uuid4

import aiohttp
from aiohttp import web
from slack_sdk.signature import SignatureVerifier

ACK_SECONDS = 3


@dataclass
class Envelope:
    kind: str
    payload: dict
    id: str
    attempts: int = 0
    ack: dict | None = None  # what the acknowledgement carried, once it has come

    @property
    def acked(self):
        return self.ack is not None


@dataclass
class _Socket:
    connection: web.WebSocketResponse
    silent: bool = False


class Link:
    """An event is sent again until it is acknowledged. A command or a press is sent once."""

    def __init__(self, server):
        self._slack = server
        self._tickets = set()
        self._sockets = []
        self._deliveries = set()
        self.envelopes = {}
        self.connections = 0
        self.loses_events = False  # as in an outage that outlasts Slack's three retries

    @property
    def is_connected(self):
        return any(not socket.silent for socket in self._sockets)

    def new_url(self):
        self._tickets.add(ticket := uuid4().hex)
        return f"ws://127.0.0.1:{self._slack.port}/link?ticket={ticket}"

    def send(self, kind, payload):
        envelope = Envelope(kind, payload, uuid4().hex)
        if not self.loses_events:
            self.envelopes[envelope.id] = envelope
            self._deliveries.add(self._soon(self._deliver(envelope)))
        return envelope

    def go_silent(self):
        """The open sockets stay open, but carry nothing more, not even a pong."""
        for socket in self._sockets:
            socket.silent = True

    def drop(self):
        for socket in list(self._sockets):
            self._soon(socket.connection.close())

    def ask_to_reconnect(self):
        for socket in list(self._sockets):
            request = {"type": "disconnect", "reason": "refresh_requested"}
            self._soon(socket.connection.send_json(request))

    async def serve(self, request):
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.query["ticket"])
        socket = _Socket(web.WebSocketResponse(autoping=False))
        await socket.connection.prepare(request)
        await socket.connection.send_json({"type": "hello"})
        self._sockets.append(socket)
        self.connections += 1
        try:
            async for frame in socket.connection:
                if not socket.silent:
                    await self._receive(socket, frame)
        finally:
            self._sockets.remove(socket)
        return socket.connection

    def _soon(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._slack.loop)

    async def _receive(self, socket, frame):
        if frame.type == web.WSMsgType.PING:
            with suppress(ConnectionError):
                await socket.connection.pong(frame.data)
        elif frame.type == web.WSMsgType.TEXT:
            ack = frame.json()
            self.envelopes[ack["envelope_id"]].ack = ack.get("payload") or {}

    async def _deliver(self, envelope):
        while not envelope.acked:
            while not (self._slack.request_url or self.is_connected):
                await asyncio.sleep(0.01)
            deadline = time.monotonic() + ACK_SECONDS
            with suppress(aiohttp.ClientError, ConnectionError):
                await (self._post if self._slack.request_url else self._push)(envelope)
            envelope.attempts += 1
            if envelope.kind != "events_api":
                return
            while not envelope.acked and time.monotonic() < deadline:
                await asyncio.sleep(0.02)

    async def _push(self, envelope):
        socket = next(socket for socket in reversed(self._sockets) if not socket.silent)
        await socket.connection.send_json(
            {
                "envelope_id": envelope.id,
                "type": envelope.kind,
                "payload": envelope.payload,
                "accepts_response_payload": envelope.kind != "events_api",
                "retry_attempt": envelope.attempts,
            }
        )

    async def _post(self, envelope):
        body, media_type = json.dumps(envelope.payload), "application/json"
        if envelope.kind != "events_api":
            form = envelope.payload if envelope.kind == "slash_commands" else {"payload": body}
            body, media_type = urlencode(form), "application/x-www-form-urlencoded"
        headers = signed(body, self._slack.signing_secret) | {"content-type": media_type}
        async with aiohttp.request(
            "POST", self._slack.request_url, data=body, headers=headers
        ) as response:
            text = await response.text()
            if response.ok:
                envelope.ack = json.loads(text) if text.startswith("{") else {}


def signed(body, secret, age_seconds=0):
    timestamp = str(int(time.time() - age_seconds))
    signature = SignatureVerifier(secret).generate_signature(timestamp=timestamp, body=body)
    return {"x-slack-request-timestamp": timestamp, "x-slack-signature": signature}
