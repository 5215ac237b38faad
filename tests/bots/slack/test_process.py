"""`corvid run` as an operator starts it."""

import json

import httpx
import pytest

from tests.bots.slack.helpers import answer
from tests.process import Running
from tests.servers.slack import TEAM
from tests.servers.slack.link import signed
from tests.waiting import until

pytestmark = pytest.mark.slow


async def test_a_kill_between_a_post_and_its_response_leaves_one_reply(slack, environment):
    with Running(environment | slack.environment) as corvid:
        slack.on_post = lambda post: corvid.kill()
        ts = slack.mention("UADA", "CGENERAL", "a confidential greeting")
        await until(lambda: corvid.process.poll() is not None, 240)
        slack.on_post = lambda post: None
        corvid.start()
        await corvid.ready()
        slack.mention("UADA", "CGENERAL", "and again", thread=ts)  # runs after the first is done
        await answer(slack, "CGENERAL", ts, nth=2)
        assert [post.text for post in slack.replies("CGENERAL", ts)] == ["Hello."] * 2

        corvid.process.terminate()
        await until(lambda: corvid.process.poll() is not None)
        assert corvid.process.returncode == 0
        secrets = ("confidential", slack.bot_token, slack.app_token)
        for unwanted in (*secrets, "Traceback", "Unclosed", "will be unused"):
            assert unwanted not in corvid.output


async def test_over_http_only_freshly_signed_requests_are_heard(slack, environment):
    variables = slack.environment | {"SLACK_SIGNING_SECRET": slack.signing_secret}
    del variables["SLACK_APP_TOKEN"]
    with Running(environment | variables) as corvid:
        await corvid.ready()
        slack.request_url = url = f"{corvid.url}/slack/events"

        body = json.dumps({"type": "url_verification", "team_id": TEAM, "challenge": "caw"})
        good = signed(body, slack.signing_secret)
        assert httpx.post(url, content=body, headers=good).json() == {"challenge": "caw"}
        for content, headers in [
            (body, {}),
            (body, signed(body, "another secret")),
            (body, signed(body, slack.signing_secret, age_seconds=600)),
            (body, good | {"x-slack-request-timestamp": "soon"}),
            (b"\xff", good),
        ]:
            assert httpx.post(url, content=content, headers=headers).status_code == 401

        post = await answer(slack, "CGENERAL", slack.mention("UADA", "CGENERAL", "hello"))
        slack.command("UBEN", "CGENERAL", "help")
        slack.press("UADA", post, "Why?")
        await until(lambda: {post.only_for for post in slack.posts} == {"", "UADA", "UBEN"})
        assert slack.link.connections == 0


async def test_tokens_that_an_admin_saves_connect_it_without_a_restart(
    slack, environment, make_services
):
    services = make_services(slack={"api_url": slack.environment["CORVID_SLACK_API_URL"]})
    tokens = {"slack.bot_token": slack.bot_token, "slack.app_token": slack.app_token}
    variables = {"CORVID_SLACK_API_URL": services.settings.slack.api_url}
    with Running(environment | variables) as corvid:

        async def slack_is(state):
            async def is_so():
                return (await corvid.health())["parts"].get("slack") == state

            await until(is_so, 120)

        await corvid.ready()
        await services.live_settings.change(tokens, "dashboard:admin")
        await slack_is("up")
        await answer(slack, "CGENERAL", slack.mention("UADA", "CGENERAL", "hi"))
        await services.live_settings.change(dict.fromkeys(tokens), "dashboard:admin")
        await slack_is(None)
        for unwanted in (*tokens.values(), "Traceback", "Unclosed"):
            assert unwanted not in corvid.output
