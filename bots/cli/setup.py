"""`corvid setup`: from nothing to a working `.env`. Each step is saved as soon as it is done."""

import asyncio
import os
import re
import secrets
import sys
from collections.abc import Mapping
from contextlib import aclosing
from getpass import getpass
from pathlib import Path

from pydantic import SecretStr

from bots.cli.common import console, run_with_services, say
from bots.cli.env_file import update_env_file
from bots.cli.platforms import adapter, document_readers
from bots.connector import Finding, Questions, SecretCheck
from core.access import readers
from core.base.errors import CorvidError
from core.llm.models import Models
from core.settings import load_settings
from core.settings.llm import LlmSettings
from core.settings.logs import configure_logging
from core.settings.search import DEFAULT_MODEL, MULTILINGUAL_MODEL
from core.store import encryption, restore
from core.store.engine import sqlite_file
from core.types.platforms import REGISTERED, platform_of_account

ENV_FILE = Path(".env")
KEY_VARIABLE = "CORVID_ENCRYPTION_KEY"


GROQ_STEPS = """Make a free key at https://console.groq.com/keys
With no key and no other server, a small model runs on this machine."""

ADMIN_STEPS = """Admins manage documents and places from chat, and hear when something is down.
Discord: turn on Settings > Advanced > Developer Mode, then right-click a person > Copy User ID.
Slack: open a profile, then ⋮ > Copy member ID."""

HISTORY_STEPS = """Corvid can keep an index of your channels' messages and files, to answer \
those who can read them.
It says so in each channel first. To choose channel by channel, use `admin history on` there."""

ENCRYPTION_STEPS = """Discord's Developer Terms ask for stored data to be encrypted, and for a \
privacy policy.
docs/privacy-policy.txt is one to start from."""


def setup() -> None:
    """Ask for the tokens, check each one live, and write them to .env."""
    configure_logging(load_settings(), quiet=True)
    say("Press Enter to skip a question, or to keep what is already set.")
    for step in (_groq, _platforms, _languages, _admins, _encryption, _history, _readers):
        step()
    if ENV_FILE.exists():
        update_env_file(ENV_FILE, {})  # an older file may be readable by others
        say(f"\nThe settings are in {ENV_FILE.resolve()}, which only you can read.")
    say("Start Corvid from this folder with: corvid run")


def _groq() -> None:
    settings = load_settings().llm

    async def check(key: SecretStr) -> list[Finding]:
        groq_alone = LlmSettings(groq_api_key=key, groq_base_url=settings.groq_base_url)
        async with aclosing(Models(groq_alone)) as models:
            return (await models.check())[:1]  # the fallback model has the same key

    _section("Groq", GROQ_STEPS)
    _ask_for_secret("Groq key", "GROQ_API_KEY", settings.groq_api_key, check)


def _platforms() -> None:
    for name in REGISTERED:
        adapter(name).set_up(Questions(_section, _ask_for_secret, say))


def _languages() -> None:
    embeddings = load_settings().embeddings
    if embeddings.model != DEFAULT_MODEL or embeddings.base_url:
        return
    _section("Languages", "The default model for search knows English. A larger one knows 50.")
    if _confirm("Use the multilingual model?"):
        _save({"CORVID_EMBEDDINGS__MODEL": MULTILINGUAL_MODEL})
        say("If Corvid already holds memories or documents, run: corvid reindex")


def _admins() -> None:
    admins = load_settings().access.admins
    _section("Admins", ADMIN_STEPS + (f"\nAdmins now: {', '.join(admins)}" if admins else ""))
    while typed := _ask("Ids of admins to add").replace(",", " ").split():
        identities = [_identity(word) for word in typed]
        if all(identities):
            _save({"CORVID_ACCESS__ADMINS": ",".join(dict.fromkeys([*admins, *identities]))})
            return
        # What was typed is not repeated: it may be a token, pasted in the wrong place.
        say("Use ids, such as 80351110224678912 or U024BE7LH. Anyone can copy a name.")


def _encryption() -> None:
    settings = load_settings()
    database = sqlite_file(settings)
    if settings.encryption_key or database is None:
        return
    _section("Encryption", ENCRYPTION_STEPS)
    if not _confirm("Encrypt the database and its backups?"):
        return
    key = secrets.token_urlsafe(32)
    try:
        encryption.driver(key)
        _save({KEY_VARIABLE: key})  # first, so that no crash leaves a database without its key
        if database.exists():
            restore.change_key(settings, "", key)
    except CorvidError as error:
        saved = " The key is saved: stop Corvid, then run `corvid encrypt`."
        say(f"{error}{saved if load_settings().encryption_key else ''}")
        return
    say(f"Keep a copy of {KEY_VARIABLE}, from .env, elsewhere: nothing can be read without it.")


def _history() -> None:
    settings = load_settings()
    if settings.history.index_all or not (settings.discord.token or settings.slack.enabled):
        return
    terms = f"\n{ENCRYPTION_STEPS}" if settings.discord.token else ""
    _section("Team chat", HISTORY_STEPS + terms)
    if _confirm("Index every channel that Corvid can read?"):
        _save({"CORVID_HISTORY__INDEX_ALL": "true"})


def _readers() -> None:
    settings = load_settings()
    text = readers.document_readers(settings, None)
    if (database := sqlite_file(settings)) is None or database.exists():
        try:
            text = run_with_services(document_readers)
        except CorvidError as error:
            text = f"The database could not say who can read the team's documents. {error}"
    _section("Documents", text)


def _identity(word: str) -> str:
    user_id = word.rpartition(":")[2].removeprefix("<@").removesuffix(">")
    platform = platform_of_account(user_id)
    return f"{platform}:{user_id}" if platform else ""


def _ask_for_secret(
    label: str, variable: str, current: SecretStr | None, check: SecretCheck
) -> None:
    """Ask until one works, is kept regardless, or is skipped. A kept one is checked too."""
    while typed := _ask(f"{label} (already set)" if current else label, hidden=True):
        # People paste the whole line from another .env, quotes and all.
        secret = typed.removeprefix(f"{variable}=").strip("\"' ").removeprefix("Bot ")
        if not re.fullmatch(r"[!-~]+", secret.replace(", ", ",")):
            say("That holds a space or a character that no token has. Copy it again.")
        elif _try(check, SecretStr(secret)) or _confirm("Save it anyway?"):
            _save({variable: secret})
            return
    if current:
        _try(check, current)


def _try(check: SecretCheck, secret: SecretStr) -> bool:
    findings = asyncio.run(check(secret))
    for name, ok, detail in findings:
        say(f"  {'ok ' if ok else 'FIX'} {name}: {detail}")
    return findings[0][1]  # this one is about the token itself; the rest can be mended later


def _save(values: Mapping[str, str]) -> None:
    update_env_file(ENV_FILE, values)
    for name, value in values.items():
        if os.environ.get(name, "").strip() not in ("", value):
            say(f"{name} is also set in the environment, which outranks .env. Unset it there.")


def _section(title: str, text: str) -> None:
    console.print(f"\n{title}", style="bold")
    say(text)


def _confirm(question: str) -> bool:
    return _ask(f"{question} [y/N]").lower() in ("y", "yes")


def _ask(question: str, hidden: bool = False) -> str:
    """The end of input skips, so `corvid setup < /dev/null` only checks and prints."""
    at_terminal = sys.stdin.isatty()
    try:
        return (getpass if hidden and at_terminal else input)(f"{question}: ").strip()
    except EOFError:
        return ""
    finally:
        if not at_terminal:
            console.print()
