import pytest

from bots.slack import check, manifest
from core.settings.slack import SlackSettings
from tests.waiting import free_port


async def problems(slack, **changes):
    findings = await check(SlackSettings(**slack.settings | changes))
    return {name: detail for name, ok, detail in findings if not ok}


async def test_an_app_made_from_the_manifest_passes_the_check(slack):
    assert manifest()["settings"]["socket_mode_enabled"]
    slack.scopes = set(manifest()["oauth_config"]["scopes"]["bot"])
    assert await check(SlackSettings(**slack.settings)) == [
        ("Slack bot token", True, "Installed in Rookery."),
        ("Slack app token", True, "Socket Mode is ready."),
    ]


async def test_a_missing_scope_is_named_with_the_fix(slack):
    slack.scopes.remove("im:history")
    [detail] = (await problems(slack)).values()
    assert "im:history, Corvid cannot hear DMs" in detail
    assert "reinstall" in detail


@pytest.mark.parametrize(
    ("changes", "name", "fix"),
    [
        ({"bot_token": "xoxb-wrong"}, "Slack bot token", "SLACK_BOT_TOKEN"),
        ({"bot_token": "xapp-wrong"}, "Slack bot token", "not a bot token"),
        ({"app_token": "xapp-wrong"}, "Slack app token", "connections:write"),
        ({"app_token": None}, "Slack events", "SLACK_SIGNING_SECRET"),
    ],
)
async def test_a_wrong_token_is_named_and_never_shown(slack, changes, name, fix):
    found = await problems(slack, **changes)
    assert list(found) == [name]
    assert fix in found[name]
    assert "wrong" not in found[name]


async def test_an_unreachable_slack_is_not_blamed_on_the_token(slack):
    found = await problems(slack, api_url=f"http://127.0.0.1:{free_port()}/api")
    assert "could not be reached" in found["Slack bot token"]
