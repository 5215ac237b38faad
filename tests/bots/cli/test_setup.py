"""`corvid setup`, answered on standard input, against the three stand-ins."""

import io
import json
import stat
from pathlib import Path

import pytest

from bots.cli.setup import setup
from bots.slack import manifest
from core.settings import load_settings
from core.settings.search import MULTILINGUAL_MODEL
from core.settings.sources import read_dotenv
from core.store.database import Database
from core.store.encryption import is_plain
from core.store.engine import sqlite_file

ENV = Path(".env")
GROQ_KEY = "gsk_right"
ADMIN = "80351110224678912"


@pytest.fixture
def addresses(monkeypatch, model, discord, slack):
    model.valid_keys = {GROQ_KEY}
    variables = {
        "GROQ_BASE_URL": model.url,
        "CORVID_DISCORD_API_URL": discord.api_url,
        "CORVID_SLACK_API_URL": slack.settings["api_url"],
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


@pytest.fixture
def answer(addresses, monkeypatch, capsys):
    """Run the set-up with these answers, and return what it printed."""

    def run(*lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        setup()
        return capsys.readouterr().out

    return run


def test_a_full_run_writes_settings_that_load(corvid, addresses, discord, slack):
    secrets = [GROQ_KEY, discord.token, slack.settings["bot_token"], slack.settings["app_token"]]
    typed = "\n".join([*secrets, "y", f"{ADMIN}, U024BE7LH", ""])
    result = corvid("setup", input=typed, env=addresses | {"GROQ_API_KEY": ""})

    assert result.returncode == 0, result.stderr
    settings = load_settings()
    saved = [settings.llm.groq_api_key, settings.discord.token]
    saved += [settings.slack.bot_token, settings.slack.app_token]
    assert [secret.get_secret_value() for secret in saved] == secrets
    assert settings.embeddings.model == MULTILINGUAL_MODEL
    assert settings.access.admins == [f"discord:{ADMIN}", "slack:U024BE7LH"]
    assert stat.S_IMODE(ENV.stat().st_mode) == 0o600
    assert f"https://discord.com/oauth2/authorize?client_id={discord.bot.id}" in result.stdout
    assert json.dumps(manifest()) in result.stdout
    assert "FIX" not in result.stdout
    assert not [secret for secret in secrets if secret in result.stdout + result.stderr]


def test_everything_can_be_skipped(answer):
    assert "corvid run" in answer()
    assert not ENV.exists()


def test_a_refused_token_is_explained_and_asked_for_again(answer, discord):
    printed = answer("gsk_wrong", "n", "", "wrong", "", f'DISCORD_TOKEN="{discord.token}"')
    assert printed.count("FIX") == 2
    assert "Reset Token" in printed
    assert "gsk_wrong" not in printed
    assert read_dotenv(ENV) == {"DISCORD_TOKEN": discord.token}


def test_a_token_can_be_saved_while_its_service_is_down(answer, discord):
    discord.fail("GET /users/@me", 503)
    assert "cannot be reached" in answer("", discord.token, "y")
    assert read_dotenv(ENV) == {"DISCORD_TOKEN": discord.token}


def test_a_missing_intent_is_named_and_the_token_is_kept(answer, discord):
    discord.intents.clear()
    assert "Message Content Intent is off" in answer("", discord.token)
    assert read_dotenv(ENV) == {"DISCORD_TOKEN": discord.token}


def test_slacks_two_tokens_cannot_be_swapped(answer, slack):
    bot, app = slack.settings["bot_token"], slack.settings["app_token"]
    assert answer("", "", app, "n", bot, bot, "n", app).count("FIX") == 2
    assert read_dotenv(ENV) == {"SLACK_BOT_TOKEN": bot, "SLACK_APP_TOKEN": app}


def test_a_second_run_checks_and_keeps_what_is_there(answer, discord):
    before = f"# Ours\nDISCORD_TOKEN={discord.token}\nOTHER=1\nCORVID_ACCESS__ADMINS=slack:U1\n"
    ENV.write_text(before)
    printed = answer("", "", "", "n", "ada", f"<@{ADMIN}>")
    assert "Logged in as Corvid" in printed
    assert "Anyone can copy a name" in printed
    assert ENV.read_text() == before.replace("slack:U1", f"slack:U1,discord:{ADMIN}")


def test_a_variable_that_outranks_the_file_is_pointed_out(answer, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "gsk_old")
    assert "GROQ_API_KEY is also set in the environment" in answer(GROQ_KEY)


def test_it_says_who_can_read_the_documents(answer, discord):
    assert "can be read by every member of each Discord server" in answer("", discord.token)


@pytest.mark.parametrize("has_database", [False, True])
def test_it_can_turn_encryption_on(answer, has_database):
    if has_database:
        Database(load_settings()).close()
    printed = answer("", "", "", "n", "", "y")
    settings = load_settings()
    Database(settings).close()
    assert not is_plain(sqlite_file(settings))
    assert settings.encryption_key.get_secret_value() not in printed


def test_indexing_is_offered_with_what_discords_terms_ask(answer, discord):
    printed = answer("", discord.token, "", "", "", "", "y")
    assert "privacy policy" in printed.partition("Team chat")[2]
    assert load_settings().history.index_all
