"""Slack's error codes, sorted by whether trying again can help, and told with their fix."""

from collections.abc import Mapping
from typing import Any

from core.base.errors import CorvidError
from core.types.outlet import Undeliverable

_PASSING = {
    "fatal_error",
    "internal_error",
    "ratelimited",
    "rate_limited",
    "request_timeout",
    "service_unavailable",
    "team_added_to_org",
    "org_login_required",
}
_BAD_TOKEN = {
    "account_inactive",
    "invalid_auth",
    "not_allowed_token_type",
    "not_authed",
    "token_expired",
    "token_revoked",
}
_NOT_INVITED = {"channel_not_found", "not_in_channel"}

BOT_TOKEN_FIX = "Set SLACK_BOT_TOKEN to the xoxb- token under OAuth & Permissions."
APP_TOKEN_FIX = (
    "Set SLACK_APP_TOKEN to an xapp- token with the connections:write scope, from "
    "Basic Information > App-Level Tokens."
)
SCOPE_FIX = "Add it under OAuth & Permissions > Bot Token Scopes, then reinstall the app."


class Unavailable(CorvidError):
    """Slack is down, busy or out of reach."""


class BadToken(CorvidError):
    """Not `Undeliverable`: a reply can still go out once the token is mended."""


class Refused(Undeliverable):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    @property
    def not_invited(self) -> bool:
        return self.code in _NOT_INVITED


def error_for(method: str, status: int, answer: Mapping[str, Any]) -> CorvidError:
    code = str(answer.get("error") or f"HTTP {status}")
    # An answer with no error code is a proxy's, and says nothing about the request.
    if status == 429 or status >= 500 or code in _PASSING or "error" not in answer:
        return Unavailable(f"Slack could not serve {method} ({code}).")
    if method == "apps.connections.open":
        return BadToken(f"Slack refused the app token ({code}). {APP_TOKEN_FIX}")
    if code in _BAD_TOKEN:
        return BadToken(f"Slack refused the bot token ({code}). {BOT_TOKEN_FIX}")
    if code == "missing_scope":
        scope = answer.get("needed", f"that {method} needs")
        return Refused(code, f"The Slack app lacks the scope {scope}. {SCOPE_FIX}")
    if code in _NOT_INVITED:
        return Refused(code, "I'm not in that channel. Add me there with `/invite @Corvid`.")
    return Refused(code, f"Slack refused {method} ({code}).")
