"""What the Slack app must be given, and a check that it has been."""

import json
from urllib.parse import quote, urlencode

from bots.connector import Finding
from bots.slack import agent_view
from bots.slack.commands import SLASH_COMMAND
from bots.slack.errors import BOT_TOKEN_FIX, SCOPE_FIX
from bots.slack.web import Json, WebApi
from bots.slack.workspace import Installation, Workspace
from core.base.errors import CorvidError
from core.settings.slack import SlackSettings

NO_WAY_IN = (
    "Slack has no way to reach Corvid. Set SLACK_APP_TOKEN for Socket Mode, "
    "or SLACK_SIGNING_SECRET for events over HTTP."
)
SCOPES = {
    "app_mentions:read": "hear mentions",
    "channels:history": "follow threads in public channels",
    "channels:read": "tell which channels are public",
    "chat:write": "reply",
    "commands": f"offer {SLASH_COMMAND}",
    "files:read": "read attachments",
    "files:write": "send long answers as files",
    "groups:history": "follow threads in private channels",
    "groups:read": "tell who is in a private channel",
    "im:history": "hear DMs",
    "im:read": "recognise its own DMs",
    "im:write": "send reminders and private replies by DM",
    "mpim:history": "follow threads in group DMs",
    "mpim:read": "tell who is in a group DM",
    "usergroups:read": "use user groups as roles",
    "users:read": "tell guests from members, and know names and time zones",
}
_EVENTS = [
    "agent_session_stopped",
    "app_home_opened",
    "app_mention",
    "app_uninstalled",
    "channel_deleted",
    "channel_left",
    "channel_shared",
    "channel_unshared",
    "group_deleted",
    "group_left",
    "member_joined_channel",
    "member_left_channel",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "subteam_members_changed",
    "team_join",
    "user_change",
]


def creation_link() -> str:
    """Opens Slack's form for a new app, with the manifest filled in."""
    query = urlencode({"new_app": 1, "manifest_json": json.dumps(manifest())}, quote_via=quote)
    return f"https://api.slack.com/apps?{query}"


def manifest() -> Json:
    """The app's manifest, for Socket Mode."""
    command = {
        "command": SLASH_COMMAND,
        "description": "Ask Corvid a question, or run one of its commands",
        "usage_hint": "[a question | help]",
        "should_escape": True,
    }
    return {
        "display_information": {
            "name": "Corvid",
            "description": "Your team's own assistant. It remembers, and shows its work.",
        },
        "features": {
            "bot_user": {"display_name": "Corvid", "always_online": True},
            "agent_view": {
                "agent_description": "Answers from what your team knows, and shows its work.",
                "suggested_prompts": agent_view.suggestions(()),
            },
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "slash_commands": [command],
        },
        "oauth_config": {"scopes": {"bot": [*SCOPES, agent_view.SCOPE]}},
        "settings": {
            "event_subscriptions": {"bot_events": list(_EVENTS)},
            "interactivity": {"is_enabled": True},
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
        },
    }


def missing_scopes(me: Installation) -> dict[str, str]:
    """Each scope that the token lacks, with what it is for and the fix."""
    return {
        scope: f"Without the scope {scope}, Corvid cannot {purpose}. {SCOPE_FIX}"
        for scope, purpose in SCOPES.items()
        if me.scopes is not None and scope not in me.scopes
    }


async def check(settings: SlackSettings) -> list[Finding]:
    """Try the tokens against Slack."""
    web = WebApi(settings)
    try:
        return [*await _check_bot_token(web), await _check_way_in(web, settings)]
    finally:
        await web.aclose()


async def _check_bot_token(web: WebApi) -> list[Finding]:
    name = "Slack bot token"
    if not web.token or web.token.startswith(("xapp-", "xoxp-")):
        problem = "That is not a bot token." if web.token else "There is no bot token."
        return [(name, False, f"{problem} {BOT_TOKEN_FIX}")]
    try:
        me = await Workspace(web).me()
    except CorvidError as error:
        return [(name, False, str(error))]
    scopes = [(f"Slack scope {scope}", False, fix) for scope, fix in missing_scopes(me).items()]
    return [(name, True, f"Installed in {me.team_name}."), *scopes]


async def _check_way_in(web: WebApi, settings: SlackSettings) -> Finding:
    if settings.app_token:
        try:
            await web.apps_connections_open(app_token=settings.app_token.get_secret_value())
        except CorvidError as error:
            return "Slack app token", False, str(error)
        return "Slack app token", True, "Socket Mode is ready."
    if settings.signing_secret:
        return "Slack signing secret", True, "Set. Only a request from Slack can prove it right."
    return "Slack events", False, NO_WAY_IN
