"""The stand-in's gateway: identify, heartbeats, intents, resuming, and going silent."""

import asyncio
import json
import time
import uuid

from aiohttp import WSMsgType, web

from discord import Intents

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, ACK = 0, 1, 2, 6, 9, 10, 11
PRIVILEGED = {"message_content", "members", "presences"}


class Connection:
    def __init__(self, socket):
        self.socket = socket
        self.silent = False
        self.heartbeats = 0
        self.loop = asyncio.get_running_loop()
        self.outbox = asyncio.Queue()

    def send(self, frame):
        """Send a payload, or close with a code. Safe from any thread."""
        if not self.silent:
            item = frame if isinstance(frame, int) else json.dumps(frame)
            self.loop.call_soon_threadsafe(self.outbox.put_nowait, item)

    async def pump(self):
        while not self.socket.closed:
            item = await self.outbox.get()
            if isinstance(item, int):
                await self.socket.close(code=item)
            else:
                await self.socket.send_str(item)


class Session:
    """Keeps its events, so that a resumed connection gets those that it missed."""

    def __init__(self, connection, intents):
        self.id = uuid.uuid4().hex
        self.connection = connection
        self.intents = intents
        self.events = []

    def dispatch(self, name, data):
        self.events.append({"op": DISPATCH, "t": name, "s": len(self.events) + 1, "d": data})
        if self.connection:
            self.connection.send(self.events[-1])


class Gateway:
    def __init__(self, server):
        self.server = server
        self.session = None
        self.connections = []
        self.identifies = 0
        self.opened_at = []
        self.closes_with = None  # a code to close every new connection with
        self.heartbeat_ms = 41_250
        self.lists_guilds = True  # false: a bare READY, so that the bot's cache stays empty

    @property
    def connected(self):
        connection = self.session and self.session.connection
        return bool(connection) and not connection.silent

    def dispatch(self, name, data, intent="guilds"):
        """As on Discord, an event is lost if no session is there to get it."""
        if self.session and (intent is None or getattr(self.session.intents, intent)):
            self.session.dispatch(name, data)

    async def handle(self, request):
        socket = web.WebSocketResponse(timeout=0.2)
        await socket.prepare(request)
        connection = Connection(socket)
        self.connections.append(connection)
        pump = asyncio.create_task(connection.pump())
        self.opened_at.append(time.monotonic())
        hello = {"op": HELLO, "d": {"heartbeat_interval": self.heartbeat_ms}}
        connection.send(self.closes_with or hello)
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    with self.server.lock:
                        self._receive(connection, json.loads(frame.data))
        finally:
            pump.cancel()
            self.connections.remove(connection)
            if self.session and self.session.connection is connection:
                self.session.connection = None
        return socket

    def _receive(self, connection, frame):
        op, data = frame["op"], frame["d"]
        if op == HEARTBEAT:
            connection.heartbeats += 1
            connection.send({"op": ACK})
        elif op in (IDENTIFY, RESUME) and data["token"] != self.server.token:
            connection.send(4004)
        elif op == IDENTIFY:
            self._identify(connection, Intents._from_value(data["intents"]))
        elif op == RESUME:
            self._resume(connection, data)

    def _identify(self, connection, intents):
        self.identifies += 1
        server = self.server
        if any(getattr(intents, name) for name in PRIVILEGED - server.intents):
            connection.send(4014)
            return
        self.session = Session(connection, intents)
        guilds = server.guilds if self.lists_guilds else []
        ready = {
            "v": 10,
            "user": server.bot.json(),
            "guilds": [{"id": guild.id, "unavailable": True} for guild in guilds],
            "session_id": self.session.id,
            "resume_gateway_url": server.gateway_url,
            "application": {"id": server.bot.id, "flags": 0},
        }
        self.session.dispatch("READY", ready)
        for guild in guilds:
            self.announce(guild)

    def announce(self, guild):
        bot = self.server.bot
        channels = [c for c in self.server.channels.values() if c.guild is guild]
        threads = [c for c in channels if c.parent and c.allows(bot, "view_channel")]
        extras = {
            "unavailable": False,
            "member_count": len(guild.members),
            "members": [guild.member_json(bot)],
            "channels": [channel.json_for(bot) for channel in channels if not channel.parent],
            "threads": [thread.json() for thread in threads if not thread.archived],
        }
        self.dispatch("GUILD_CREATE", guild.json() | extras)

    def _resume(self, connection, data):
        if self.session is None or self.session.id != data["session_id"]:
            connection.send({"op": INVALID_SESSION, "d": False})
            return
        self.session.connection = connection
        for event in self.session.events[data["seq"] or 0 :]:
            connection.send(event)
        self.session.dispatch("RESUMED", {})
