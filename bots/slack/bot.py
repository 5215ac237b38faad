"""The way in from Slack: Socket Mode, or signed HTTP requests."""

import asyncio
import logging
import re
from datetime import UTC, datetime
from functools import partial
from itertools import count

from slack_bolt.adapter.starlette.async_handler import to_starlette_response
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.signature import SignatureVerifier
from slack_sdk.web.async_client import AsyncWebClient
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from bots.slack.errors import Unavailable
from bots.slack.install import NO_WAY_IN, missing_scopes
from bots.slack.listeners import Listeners
from bots.slack.missed import MissedOnSlack
from bots.slack.outlet import SlackOutlet
from bots.slack.socket_mode import SocketMode, pause_seconds
from bots.slack.web import LIBRARY_LOG
from core.app.assistant import Assistant
from core.base.errors import CorvidError
from core.chat.intake.catching_up import CatchUp

log = logging.getLogger(__name__)

_ANY = re.compile(".*")


class SlackBot:
    def __init__(self, assistant: Assistant) -> None:
        services = assistant.services
        outlet = services.outlets["slack"]
        assert isinstance(outlet, SlackOutlet)
        self._outlet = outlet
        self._settings = services.settings.slack
        self._health = services.health
        self._catch_up = CatchUp(services, "slack")
        listeners = Listeners(assistant, outlet, self._catch_up)
        self._missed = MissedOnSlack(outlet.web, listeners)
        self._app = self._bolt_app(listeners)

    async def run(self) -> None:
        app_token = self._settings.app_token
        if not app_token and not self._settings.over_http:
            raise CorvidError(NO_WAY_IN)
        self._report(False, "Connecting.")
        await self._catch_up.note_gap()  # work that was left waiting starts before Slack answers
        await self._sign_in()
        catch_up = partial(self._catch_up.begin, self._missed)
        try:
            if app_token:
                token = app_token.get_secret_value()
                await SocketMode(self._app, self._outlet.web, token, self._report, catch_up).run()
            else:
                catch_up(datetime.now(UTC))
                self._report(True, "")
                await asyncio.Event().wait()  # requests come through `handle`
        finally:
            self._catch_up.stop()

    async def handle(self, request: Request) -> Response:
        """Serve one request from Slack: an event, a command or a button press."""
        secret = self._settings.signing_secret
        if secret is None or not self._settings.over_http:
            return PlainTextResponse("Corvid does not take Slack's events over HTTP.", 404)
        body = await request.body()  # the API limits its size
        if not _is_signed(body, dict(request.headers), secret.get_secret_value()):
            return PlainTextResponse("The request's signature is wrong or too old.", 401)
        bolt_request = AsyncBoltRequest(body=body.decode(), headers=dict(request.headers))
        return to_starlette_response(await self._app.async_dispatch(bolt_request))

    def _bolt_app(self, listeners: Listeners) -> AsyncApp:
        async def authorize() -> AuthorizeResult:
            me = await self._outlet.workspace.me()
            return AuthorizeResult(enterprise_id=None, team_id=me.team_id, bot_user_id=me.user_id)

        app = AsyncApp(
            name="corvid",
            logger=LIBRARY_LOG,
            client=AsyncWebClient(base_url=self._settings.api_url),
            # With this, a stray SLACK_CLIENT_ID cannot switch Bolt to its OAuth mode.
            authorize=authorize,
            process_before_response=True,  # work is committed before it is acknowledged
            request_verification_enabled=False,  # `handle` does it, before anything is parsed
            ignoring_self_events_enabled=False,  # it would hide the deletion of Corvid's replies
        )
        app.event(_ANY)(listeners.on_event)
        app.command(_ANY)(listeners.on_command)  # a workspace may have renamed /corvid
        app.action(_ANY)(listeners.on_press)
        return app

    async def _sign_in(self) -> None:
        for failures in count(1):
            try:
                me = await self._outlet.workspace.me()
                break
            except Unavailable as error:
                self._report(False, f"{error} Trying again.")
                await asyncio.sleep(pause_seconds(failures))
        for problem in missing_scopes(me).values():
            log.warning(problem)

    def _report(self, ok: bool, detail: str) -> None:
        self._health.report("slack", ok, detail)


def _is_signed(body: bytes, headers: dict[str, str], secret: str) -> bool:
    try:
        return SignatureVerifier(secret).is_valid_request(body, headers)
    except (TypeError, ValueError):  # a timestamp, signature or body that is not even well formed
        return False
