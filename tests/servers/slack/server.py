"""The stand-in's HTTP side: tokens, scopes, response URLs, files and scripted faults."""

import asyncio
import json
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from aiohttp import web

from tests.servers.base import LoopbackServer
from tests.servers.slack import rules
from tests.servers.slack.link import Link
from tests.servers.slack.people import People
from tests.servers.slack.rules import Refusal
from tests.servers.slack.web_api import WebApi
from tests.servers.slack.workspace import Posted

_READS = ("channels", "groups", "im", "mpim")
# Without assistant:write, which a test adds to have an app with the agent view.
ALL_SCOPES = {
    *["app_mentions:read", "chat:write", "commands", "files:read", "files:write", "im:write"],
    *["usergroups:read", "users:read"],
    *[f"{kind}:{right}" for kind in _READS for right in ("read", "history")],
}
LIMITS = {"chat.update": 50, "conversations.history": 50, "conversations.replies": 50}


@dataclass
class _ResponseUrl:
    user: str
    channel: str
    under: Posted | None
    uses_left: int = 5


class SlackServer(People, LoopbackServer):
    bot_token = "xoxb-test-bot-token"
    app_token = "xapp-test-app-token"
    signing_secret = "test-signing-secret"

    def __init__(self):
        super().__init__()
        self.link = Link(self)
        self.request_url = ""  # set it to deliver over HTTP, and not down the socket
        self.scopes = set(ALL_SCOPES)
        self.page_size = 200
        # Calls a minute, for the whole workspace. Off, since most tests stream faster than life.
        self.limits = {}  # such as LIMITS
        self.minute_seconds = 60
        self.sharing_seconds = 0.1  # from the end of an upload until the file shows
        self.statuses = {}  # (channel, thread) -> each status that its agent session has had
        self.prompts = {}  # the suggested ones, by channel
        self.calls = []  # (method, arguments)
        self.refusals = []  # (method, error)
        self.pings = []  # every mention that would have notified, such as "!here" or "@U1"
        self.broken = {}  # method -> an error code, or a whole answer, for every call
        self.delays = {}  # method -> seconds
        self.on_post = lambda post: None  # runs when a post is stored, before it is answered
        self._api = WebApi(self)
        self._counts = Counter()
        self._faults = {}
        self._times = defaultdict(list)
        self._response_urls = {}

    @property
    def settings(self):
        tokens = {"bot_token": self.bot_token, "app_token": self.app_token}
        return tokens | {"api_url": f"{self.url}/api/"}

    @property
    def environment(self):
        tokens = {"SLACK_BOT_TOKEN": self.bot_token, "SLACK_APP_TOKEN": self.app_token}
        return tokens | {"CORVID_SLACK_API_URL": f"{self.url}/api/"}

    def all_acked(self):
        return all(envelope.acked for envelope in list(self.link.envelopes.values()))

    def calls_to(self, method):
        return [arguments for name, arguments in self.calls if name == method]

    def rate_limit(self, method, *, nth=1, retry_after=1):
        """Answer the nth call from now with a 429. "response_url" counts as a method."""
        self._faults[method, self._counts[method] + nth] = retry_after

    def lose_response(self, method, *, nth=1):
        """Carry out the nth call from now, then cut the connection."""
        self._faults[method, self._counts[method] + nth] = "lose"

    def response_url(self, user, channel, under=None):
        self._response_urls[token := self.new_id("hook")] = _ResponseUrl(user, channel, under)
        return f"{self.url}/respond/{token}"

    def expire_response_urls(self):
        self._response_urls.clear()

    def publish(self, channel, fields, **more):
        rules.check_message(fields)
        self.pings += rules.pings(fields)
        thread, blocks = fields.get("thread_ts") or "", fields.get("blocks") or []
        post = Posted(channel, self.new_ts(), thread, fields.get("text", ""), blocks, **more)
        self.posts.append(post)
        self.on_post(post)
        return post

    def add_routes(self, app):
        app.router.add_route("*", "/api/{method}", self._call)
        app.router.add_get("/link", self.link.serve)
        app.router.add_post("/respond/{token}", self._respond)
        app.router.add_get("/files/{id}", self._download)
        app.router.add_post("/files/{id}", self._upload)

    def _record(self, method, arguments):
        """Returns whether the response is to be lost."""
        self.calls.append((method, arguments))
        self._counts[method] += 1
        fault = self._faults.pop((method, self._counts[method]), None)
        fault = fault or self._wait_for_room(method)
        if fault not in (None, "lose"):
            raise web.HTTPTooManyRequests(
                text=json.dumps({"ok": False, "error": "ratelimited"}),
                content_type="application/json",
                headers={"Retry-After": str(fault)},
            )
        return fault == "lose"

    def _wait_for_room(self, method):
        now = time.monotonic()
        recent = [at for at in self._times[method] if at > now - self.minute_seconds]
        if len(recent) >= self.limits.get(method, float("inf")):
            self.refusals.append((method, "ratelimited"))
            return int(recent[0] + self.minute_seconds - now) + 1
        self._times[method] = [*recent, now]
        return None

    async def _call(self, request):
        method, arguments = request.match_info["method"], await _arguments(request)
        is_lost = self._record(method, arguments)
        await asyncio.sleep(self.delays.get(method, 0))
        try:
            answer = {"ok": True, **self._answer(method, arguments, request)}
        except Refusal as refusal:
            answer = refusal.answer
            self.refusals.append((method, answer["error"]))
        if is_lost:
            request.transport.abort()
        return web.json_response(answer, headers={"X-OAuth-Scopes": ",".join(sorted(self.scopes))})

    def _answer(self, method, arguments, request):
        token = self.app_token if method == "apps.connections.open" else self.bot_token
        if request.headers.get("Authorization") != f"Bearer {token}":
            raise Refusal("invalid_auth")
        if (needed := rules.SCOPE_OF.get(method)) and needed not in self.scopes:
            raise Refusal("missing_scope", needed=needed)
        handler = getattr(self._api, method.replace(".", "_"), None)
        outcome = self.broken.get(method, None if handler else "unknown_method")
        if isinstance(outcome, str):
            raise Refusal(outcome)
        return handler(arguments) if outcome is None else outcome

    async def _respond(self, request):
        fields = await request.json()
        is_lost = self._record("response_url", fields)
        hook = self._response_urls.get(request.match_info["token"])
        try:
            if hook is None or not hook.uses_left:
                raise Refusal("used_url" if hook else "expired_url")
            hook.uses_left -= 1
            if hook.under and fields.get("replace_original", True):
                self.posts.remove(hook.under)
            only_for = "" if fields.get("response_type") == "in_channel" else hook.user
            self.publish(hook.channel, fields, only_for=only_for, is_response=True)
        except Refusal as refusal:
            self.refusals.append(("response_url", refusal.answer["error"]))
            return web.json_response(refusal.answer, status=404)
        if is_lost:
            request.transport.abort()
        return web.Response(text="ok")

    async def _download(self, request):
        record, data = self.files[request.match_info["id"]]
        is_bot = request.headers.get("Authorization") == f"Bearer {self.bot_token}"
        if not is_bot or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")
        is_canvas = record["mimetype"] == "application/vnd.slack-docs"
        return web.Response(
            body=data, content_type="text/html" if is_canvas else record["mimetype"]
        )

    async def _upload(self, request):
        record, data = self.files[request.match_info["id"]][0], await request.read()
        self.files[record["id"]] = (record | {"size": len(data)}, data)
        return web.Response(text="OK")


async def _arguments(request):
    if request.content_type == "application/json" and request.can_read_body:
        return await request.json()
    arguments = {**request.query, **await request.post()}
    structured = {"blocks", "files", "metadata"} & set(arguments)
    return arguments | {name: json.loads(arguments[name]) for name in structured}
