import asyncio
import json
import logging
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import psutil
import pytest

from core.plugin.tool_context import ToolContext
from core.types.messages import Message
from tests.servers import mcp_server
from tests.waiting import free_port, until

SDK_SERVER = {"command": sys.executable, "args": [mcp_server.__file__]}
HEADERS = {"Authorization": f"Bearer {mcp_server.TOKEN}"}


def handshake_server(*tools):
    script = Path(mcp_server.__file__).with_name("mcp_handshake_server.py")
    return {"command": sys.executable, "args": [str(script), *tools]}


def program(code):
    return {"command": sys.executable, "args": ["-c", code]}


def names(services):
    return {tool.name for tool in services.tools.all() if tool.group == "mcp"}


def health(services, server):
    return services.health.parts[f"mcp:{server}"]


async def call(services, tool, **arguments):
    caller = await services.directory.local()
    message = Message.direct("", "cli")
    return await services.tools.call(
        tool, arguments, ToolContext(services.settings, services.clock, caller, message)
    )


@pytest.fixture
def connected(make_services):
    @asynccontextmanager
    async def connect(**servers):
        services = make_services(mcp=servers)
        async with services.mcp_servers(wait_seconds=120):
            yield services

    return connect


class HttpServer:
    def __init__(self, cleanup):
        self._cleanup = cleanup
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"

    async def start(self):
        process = subprocess.Popen([sys.executable, mcp_server.__file__, str(self.port)])
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        await until(self._listening)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def http():
    with ExitStack() as cleanup:
        yield HttpServer(cleanup)


async def test_a_stdio_servers_tools_work_until_corvid_stops(connected):
    async with connected(notes=SDK_SERVER) as services:
        add, save = services.tools.get("notes_add"), services.tools.get("notes_save")
        assert (add.description, add.parameters["required"]) == ("Add two numbers.", ["a"])
        assert (add.needs_approval, add.side_effects) == (False, False)
        assert (save.needs_approval, save.side_effects) == (True, True)
        assert health(services, "notes").ok
        sums = await asyncio.gather(*(call(services, "notes_add", a=n, b=None) for n in range(3)))
        assert [result.output for result in sums] == ["10", "11", "12"]
        assert "missing: a" in (await call(services, "notes_add")).error
        assert "valid integer" in (await call(services, "notes_add", a="many")).error
        assert "no room" in (await call(services, "notes_fail", reason="no room")).error
        assert (await call(services, "notes_picture")).output == "[image/png that can't be shown]"
        pid = int((await call(services, "notes_pid")).output)
    assert not names(services)
    assert not psutil.pid_exists(pid)


async def test_a_trusted_server_needs_no_approval(connected):
    async with connected(old=handshake_server("save") | {"trusted": True}) as services:
        save = services.tools.get("old_save")
        assert (save.needs_approval, save.side_effects) == (False, True)


async def test_a_program_gets_its_own_environment_and_not_corvids(connected, monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", "corvids-own")
    env = {"NOTES_FOLDER": "/srv/notes", "NOTES_KEY": "the-servers-key"}
    async with connected(notes=SDK_SERVER | {"env": env}) as services:
        results = [await call(services, "notes_variable", name=n) for n in [*env, "OTHER_TOKEN"]]
    assert [result.output for result in results] == ["/srv/notes", "[secret]", "unset"]


async def test_every_page_of_an_older_server_is_listed(connected):
    tools = [f"tool{number}" for number in range(101)]
    async with connected(old=handshake_server(*tools)) as services:
        assert names(services) == {f"old_{tool}" for tool in tools}
        assert (await call(services, "old_tool100")).output == '{"called": "tool100"}'


async def test_names_are_safe_and_never_replace_another_tool(connected):
    tools = ["converter", "a.b", "a/b", "a_b", "天気", "x" * 99 + "1", "x" * 99 + "2"]
    async with connected(unit=handshake_server(*tools)) as services:
        assert services.tools.get("unit_converter").group == "everyday"
        assert all(re.fullmatch(r"[A-Za-z][\w-]{,63}", name, re.ASCII) for name in names(services))
        outputs = {(await call(services, name)).output for name in names(services)}
        assert outputs == {f'{{"called": "{tool}"}}' for tool in tools}
    assert services.tools.get("unit_converter")


async def test_a_tool_that_the_server_announces_is_added(connected):
    async with connected(old=handshake_server("grow")) as services:
        await call(services, "old_grow")
        await until(lambda: names(services) == {"old_grow", "old_grown"})


async def test_a_malformed_answer_fails_only_its_call(connected):
    async with connected(old=handshake_server("garble", "fine")) as services:
        assert "not valid MCP" in (await call(services, "old_garble")).error
        assert (await call(services, "old_fine")).ok


async def test_a_call_that_hangs_times_out(connected):
    async with connected(notes=SDK_SERVER | {"timeout_seconds": 0.3}) as services:
        assert "no answer in 0.3 s" in (await call(services, "notes_hang")).error
        assert "notes_add" in names(services)


async def test_a_crashed_program_is_started_again(connected):
    async with connected(notes=SDK_SERVER) as services:
        assert "went away" in (await call(services, "notes_crash")).error
        await until(lambda: not names(services) and not health(services, "notes").ok)
        await until(lambda: health(services, "notes").ok)
        assert (await call(services, "notes_add", a=1)).output == "11"


async def test_broken_servers_name_their_cause_and_spare_the_rest(connected, http):
    dying = program("import os; raise KeyError('bad key ' + os.environ['API_KEY'])")
    async with connected(
        missing={"command": "no-such-mcp-program"},
        dying=dying | {"env": {"API_KEY": "the-servers-key"}},
        closed={"url": http.url},
        old=handshake_server("fine"),
    ) as services:
        assert names(services) == {"old_fine"}
        assert "no-such-mcp-program can't be started" in health(services, "missing").detail
        assert health(services, "dying").detail == "it stopped: KeyError: 'bad key [secret]'"
        assert "can't be reached" in health(services, "closed").detail


async def test_a_silent_server_holds_up_nothing_and_is_ended(make_services, tmp_path):
    file = tmp_path / "pid"
    code = f"import os, time; print(os.getpid(), file=open({str(file)!r}, 'w')); time.sleep(99)"
    services = make_services(mcp={"silent": program(code), "old": handshake_server("fine")})
    async with services.mcp_servers(wait_seconds=0.1):
        await until(lambda: names(services) and file.exists() and file.read_text())
        assert health(services, "silent").detail == "connecting"
    assert not psutil.pid_exists(int(file.read_text()))


async def test_an_http_server_may_start_late_and_restart(connected, http):
    async with connected(notes={"url": http.url, "headers": HEADERS}) as services:
        for _ in range(2):
            await until(lambda: not health(services, "notes").ok)
            assert not names(services)
            await http.start()
            await until(lambda: health(services, "notes").ok)
            assert (await call(services, "notes_save", text="hi")).output == "1 saved"
            assert "went away" in (await call(services, "notes_crash")).error


async def test_credentials_reach_no_result_log_or_health_report(connected, http, caplog):
    caplog.set_level(logging.DEBUG)
    await http.start()
    url = f"{http.url}?key=key-in-the-url"
    async with connected(
        notes={"url": url, "headers": HEADERS},
        wrong={"url": url, "headers": {"Authorization": "Bearer a-stale-token"}},
    ) as services:
        assert (await call(services, "notes_authorization")).output == "[secret] at [secret]"
        detail = health(services, "wrong").detail
    assert detail == "it refused the credentials (HTTP 401); check `headers`"
    assert detail in caplog.text
    for secret in (mcp_server.TOKEN, "key-in-the-url", "a-stale-token"):
        assert secret not in caplog.text


@pytest.mark.slow
def test_the_command_line_calls_a_server_named_in_corvid_toml(corvid, tmp_path):
    lines = [f"{name} = {json.dumps(value)}" for name, value in SDK_SERVER.items()]
    (tmp_path / "corvid.toml").write_text("\n".join(["[mcp.notes]", *lines]))
    done = corvid("tools", "call", "notes_add", '{"a": 1, "b": 2}', "--json")
    assert json.loads(done.stdout)["output"] == "3"


async def test_a_server_comes_and_goes_with_the_stored_settings(assistant, http):
    await http.start()
    services, server = assistant.services, {"mcp.web.url": http.url, "mcp.web.headers": HEADERS}
    await services.live_settings.change(server, "dashboard:admin")
    await until(lambda: "web_add" in names(services))
    await services.live_settings.change(dict.fromkeys(server), "dashboard:admin")
    await until(lambda: not names(services) and "mcp:web" not in services.health.parts)
