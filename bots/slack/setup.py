"""Slack's part of `corvid setup`."""

import json

from pydantic import SecretStr

from bots.connector import Finding, Questions
from bots.slack.install import check, manifest
from core.settings import load_settings

STEPS = """1. At https://api.slack.com/apps, choose Create New App > From a manifest, and \
paste the above.
2. Under Install App, install it and copy the bot token.
3. Under Basic Information > App-Level Tokens, make one with the scope connections:write."""


def set_up(ask: Questions) -> None:
    async def check_bot_token(token: SecretStr) -> list[Finding]:
        alone = {"bot_token": token, "app_token": None}
        return (await check(settings.model_copy(update=alone)))[:-1]

    async def check_app_token(token: SecretStr) -> list[Finding]:
        return (await check(settings.model_copy(update={"app_token": token})))[-1:]

    settings = load_settings().slack
    ask.section("Slack", f"{json.dumps(manifest())}\n\n{STEPS}")
    ask.secret("Slack bot token", "SLACK_BOT_TOKEN", settings.bot_token, check_bot_token)
    settings = load_settings().slack
    if settings.enabled and not settings.over_http:
        ask.secret("Slack app token", "SLACK_APP_TOKEN", settings.app_token, check_app_token)
        if not load_settings().slack.app_token:
            ask.say("Without it, Slack needs SLACK_SIGNING_SECRET and a public address.")
