import json

import pytest

from bots.cli.live_check import live_rows, table
from bots.discord import DiscordOutlet
from bots.slack import SlackOutlet
from tests.core.llm.chat import LARGE, SMALL
from tests.servers.llm import Failure, call
from tests.waiting import free_port

STEPS = ["post", "stream", "edit", "upload", "history", "download", "clean up"]


def capable(body):
    is_asked = body.get("tools") and body["messages"][-1]["role"] == "user"
    return call("open_locker", number=17) if is_asked else "One, two, three."


@pytest.fixture
def check(make_services, slack, discord, model, monkeypatch):
    for outlet in (SlackOutlet, DiscordOutlet):
        monkeypatch.setattr(outlet, "edit_interval_seconds", 0.01)
    model.fallback = capable

    async def run(channel, **overrides):
        settings = {"slack": slack.settings, "discord": discord.settings} | overrides
        return await live_rows(make_services(**settings), channel)

    return run


def failures(rows):
    return {row.check: row.detail for row in rows if not row.ok}


@pytest.mark.parametrize(
    "written",
    ["CGENERAL", "slack:#General", "https://rookery.slack.com/archives/CGENERAL"],
)
async def test_slack_passes_and_is_left_as_it_was(check, slack, written):
    real = slack.publish("CGENERAL", {"text": "A real reply."})
    rows = await check(written)
    assert failures(rows) == {} and slack.posts == [real] and slack.pings == []
    assert [row.check for row in rows if row.subject == "Slack"] == STEPS
    for name in (LARGE, SMALL):
        checks = [row.check for row in rows if row.subject == f"groq {name}"]
        assert checks == ["access", "stream", "tool", "schema"]


async def test_discord_passes_and_is_left_as_it_was(check, discord):
    channel = discord.add_channel("trials")
    rows = await check(channel.id)
    assert failures(rows) == {} and channel.posts == []
    assert [row.check for row in rows if row.subject == "Discord"] == STEPS


@pytest.mark.parametrize(
    ("method", "error", "failed", "is_clean"),
    [
        ("chat.postMessage", "restricted_action", {"post"}, True),
        ("chat.update", "msg_too_long", {"stream", "edit"}, True),
        ("files.getUploadURLExternal", "file_uploads_disabled", {"upload"}, True),
        ("conversations.history", "missing_scope", {"history", "download", "clean up"}, False),
        ("chat.delete", "cant_delete_message", {"clean up"}, False),
    ],
)
async def test_slacks_fault_fails_its_own_steps(check, slack, method, error, failed, is_clean):
    slack.broken[method] = error
    assert set(failures(await check("CGENERAL"))) == failed
    assert (slack.posts == []) is is_clean


async def test_edit_that_slack_accepts_and_drops_shows_in_the_history(check, slack):
    slack.broken["chat.update"] = {}
    assert list(failures(await check("CGENERAL"))) == ["history"]


async def test_rate_limit_is_waited_out_and_a_lost_post_is_cleaned_up(check, slack):
    slack.rate_limit("chat.update", retry_after=0)
    assert failures(await check("CGENERAL")) == {}
    slack.lose_response("chat.postMessage")
    await check("CGENERAL")
    assert slack.posts == []


async def test_file_that_comes_back_as_a_sign_in_page_names_the_scope(check, slack):
    slack.scopes.remove("files:read")
    assert "files:read" in failures(await check("CGENERAL"))["download"]


@pytest.mark.parametrize(
    ("permission", "step"),
    [("send_messages", "post"), ("attach_files", "upload"), ("read_message_history", "history")],
)
async def test_discords_missing_permission_is_named(check, discord, permission, step):
    channel = discord.add_channel("merger-talks")
    discord.deny(channel, discord.bot, permission)
    rows = await check("#merger-talks")
    assert permission.replace("_", " ") in failures(rows)[step].lower()
    assert channel.posts == [] and "merger" not in table(rows)


async def test_unknown_or_ambiguous_channel_still_lets_the_models_be_tried(check, slack, discord):
    slack.add_channel("CTWIN", "twin")
    discord.add_channel("twin")
    for written, cause in (("nowhere", "no such channel"), ("twin", "2 channels")):
        first, *others = await check(written)
        assert cause in first.detail and others and failures(others) == {}


async def test_models_fault_is_not_hidden_by_the_fallback(check, model):
    model.refuse = lambda body: (
        body["model"] == LARGE and "tools" in body and Failure(400, "It does not support tools")
    )
    model.on_schema("Locker", "No JSON.")
    failed = [(row.subject, row.check) for row in await check("CGENERAL") if not row.ok]
    large, small = f"groq {LARGE}", f"groq {SMALL}"
    assert failed == [(large, "tool"), (large, "schema"), (small, "schema")]


async def test_table_gives_nothing_away(check, slack, model):
    private = [
        *("org_01acme", "ada@acme.example", "https://llm.acme.example/x", "10.1.2.3"),
        *("/home/ada/models", "gsk_test_key", slack.bot_token, "sk-ab****wxyz", "C0123ABCDE"),
    ]
    model.fallback = Failure(400, f"No | way:\n{' and '.join(private)}")
    closed = f"127.0.0.1:{free_port()}"
    llm = {"vision": {"base_url": f"http://me:hunter22@{closed}/v1", "model": "ft:eyes:acme:1"}}
    printed = table(await check("CGENERAL", llm=llm))
    private += ["acme", "127.0.0.1", closed[-5:], "hunter22", "CGENERAL", "Rookery"]
    assert [word for word in private if word in printed] == []
    assert "400: No / way" in printed and "refused the connection" in printed


@pytest.mark.slow
def test_command_prints_the_table_and_fails_with_a_step(corvid, slack, model):
    model.fallback = capable
    result = corvid("doctor", "--live", "CGENERAL", env=slack.environment)
    assert result.returncode == 0 and result.stdout.count("| ok ") == 15
    result = corvid("doctor", "--live", "CGENERAL", "--json")
    assert result.returncode == 1
    assert "corvid setup" in json.loads(result.stdout.splitlines()[0])["detail"]


async def test_file_that_slack_shares_late_is_waited_for_and_removed(check, slack):
    slack.sharing_seconds = 1
    rows = await check("CGENERAL")
    assert failures(rows) == {} and slack.posts == []
