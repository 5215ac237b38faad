import gc
import logging
import os
import subprocess
import sys
from contextlib import AsyncExitStack
from datetime import timedelta
from pathlib import Path

import pytest

from core.app.services import Services
from core.base.clock import Clock
from core.settings import Settings
from core.settings.sources import SHORT_NAMES
from core.settings.tools import ToolSettings
from tests.servers.llm import ModelServer

pytest_plugins = ["tests.platforms", "tests.postgres"]

ROOT = Path(__file__).parent.parent
GROQ_KEY = "gsk_test_key"
# Nothing listens here, so a web tool that a test forgot to point somewhere fails at once.
CLOSED_PORT = "http://127.0.0.1:9"
OFFLINE_TOOLS = {name: CLOSED_PORT for name in ToolSettings.model_fields if name.endswith("_url")}


class MovableClock(Clock):
    """Real time, plus however far a test has moved it."""

    offset = timedelta()

    def now(self):
        return super().now() + self.offset

    def advance(self, **span):
        self.offset += timedelta(**span)

    def set(self, moment):
        self.offset += moment - self.now()


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    """Keep the developer's variables, `.env` and data folder out of every test."""
    for name in list(os.environ):
        if name in SHORT_NAMES or name.startswith(("CORVID_", "CREDENTIAL_", "OTEL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CORVID_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="module")
def _short_pauses():
    """Collecting all that earlier files left takes longer than Corvid waits for a look-up."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_logging():
    """A command run in this process leaves a handler on a stream that closes with the test."""
    root = logging.getLogger()
    before = set(root.handlers)
    yield
    for handler in set(root.handlers) - before:
        if type(handler) is logging.StreamHandler:
            root.removeHandler(handler)


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def clock():
    return MovableClock()


def merged(base, overrides):
    both = {
        name: merged(base[name], value)
        for name, value in overrides.items()
        if isinstance(value, dict) and isinstance(base.get(name), dict)
    }
    return base | overrides | both


@pytest.fixture
async def make_services(tmp_path, model, clock, database_url):
    """Build Services from a tree of settings. All of a test's share one data folder."""
    made = []

    def make(**overrides):
        base = {
            "home": tmp_path / "home",
            "database_url": database_url,
            "llm": {"groq_api_key": GROQ_KEY, "groq_base_url": model.url},
            "tools": OFFLINE_TOOLS,
            "limits": {"messages_per_minute": 0},
        }
        made.append(Services(Settings.model_validate(merged(base, overrides)), clock))
        return made[-1]

    yield make
    for services in made:
        await services.aclose()


@pytest.fixture
def services(make_services):
    return make_services()


@pytest.fixture
async def assistant(services):
    from core.app.assistant import Assistant

    async with Assistant(services).running() as running:
        yield running


@pytest.fixture
def environment(model, database_url):
    """The variables of a `corvid` process that talks to loopback stand-ins only."""
    offline = {f"CORVID_TOOLS__{name.upper()}": url for name, url in OFFLINE_TOOLS.items()}
    groq = {"GROQ_API_KEY": GROQ_KEY, "GROQ_BASE_URL": model.url}
    database = {"CORVID_DATABASE_URL": database_url} if database_url else {}
    return {**os.environ, **offline, **groq, **database, "PYTHONPATH": str(ROOT)}


@pytest.fixture
def corvid(environment):
    """Run the command line in a process of its own: corvid("ask", "hi", input=..., env={...})."""

    def run(*arguments, input="", env=None):
        command = [sys.executable, "-m", "bots.cli", *map(str, arguments)]
        variables = environment | (env or {})
        return subprocess.run(command, input=input, env=variables, capture_output=True, text=True)

    return run


@pytest.fixture
def shared_data():
    """The public evaluation data, which is kept beside the project and not in it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public evaluation data is not beside the project")
    return folder


@pytest.fixture
async def start(make_services):
    """Start an Assistant with these settings, and return the in-memory chat that it serves."""
    from core.app.assistant import Assistant
    from tests.chat import Chat

    async with AsyncExitStack() as stack:

        async def start_with(**overrides):
            assistant = Assistant(make_services(**overrides))
            return Chat(await stack.enter_async_context(assistant.running()))

        yield start_with


@pytest.fixture
async def chat(start):
    return await start()
