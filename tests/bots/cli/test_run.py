import json
import signal
import socket
import subprocess
import sys
from functools import partial

import httpx
import pytest

from tests.process import Running
from tests.servers.llm import call, prompt_text
from tests.waiting import until

pytestmark = pytest.mark.slow


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def test_remembers_across_a_restart_and_logs_no_text(environment, model):
    with Running(environment) as corvid:
        await corvid.ready()
        first = await corvid.ask("I keep bees on my roof", user="ana")
        await corvid.ask("/new", user="ana")
        corvid.process.send_signal(signal.SIGTERM)
        assert corvid.process.wait(60) == 0
        corvid.start()
        await corvid.ready()
        assert (await corvid.ask("What do I keep on my roof?", user="ana"))["memory_used"]
        assert "bees" in prompt_text(model.chat_requests[-1])
        logs = [json.loads(line) for line in corvid.output.splitlines() if line.startswith("{")]
        assert first["trace_id"] in [line.get("trace_id") for line in logs]
        assert "bees" not in corvid.output
        assert "gsk_" not in corvid.output


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
async def test_dashboard_ends_with_the_process(environment, ending):
    with Running(environment, "run") as corvid:
        await corvid.ready()
        dashboard = f"http://127.0.0.1:{corvid.dashboard_port}"
        assert httpx.get(dashboard).status_code == 200
        assert all(text in corvid.output for text in (dashboard, corvid.url, "DISCORD_TOKEN"))
        corvid.process.send_signal(ending)
        assert corvid.process.wait(60) == (0 if ending == signal.SIGINT else -ending)
        await until(lambda: not is_listening(corvid.dashboard_port))
        assert "Traceback" not in corvid.output


@pytest.mark.parametrize(
    ("variable", "named"),
    [("CORVID_API_HOST", "CORVID_API_TOKEN"), ("CORVID_DASHBOARD_HOST", "CORVID_ADMIN_PASSWORD")],
)
def test_will_not_listen_widely_without_a_secret(corvid, variable, named):
    result = corvid("run", env={variable: "0.0.0.0"})
    assert (result.returncode, named in result.stderr) == (1, True)


def test_taken_port_is_named(corvid):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = corvid("run", "--no-dashboard", "--api-port", taken.getsockname()[1])
    assert (result.returncode, "CORVID_API_PORT" in result.stderr) == (1, True)


def test_ask_and_chat_print_one_object_a_line(corvid, model):
    model.queue(call("calculator", expression="2+2"), "It is 4.", "One.", "Two.")
    asked = json.loads(corvid("ask", "What is 2+2?", "--json").stdout)
    assert (asked["response"], asked["tools_used"]) == ("It is 4.", ["calculator"])
    lines = corvid("chat", "--json", input="hi\n\nhello\n").stdout.splitlines()
    assert [json.loads(line)["response"] for line in lines] == ["One.", "Two."]


def test_chat_reads_a_file_saved_on_windows(environment, model):
    typed = "/help\r\n".encode("utf-8-sig") + "\x1b[Acafé\a\r\n".encode("cp1252")
    command = [sys.executable, "-m", "bots.cli", "chat", "--json"]
    strict = environment | {"PYTHONIOENCODING": "utf-8:strict"}
    lines = subprocess.check_output(command, input=typed, env=strict).splitlines()
    assert [json.loads(line)["source"] for line in lines] == ["command", "model"]
    assert prompt_text(model.chat_requests[-1]).endswith("café")


def test_chat_leaves_cleanly_while_it_waits_on_a_pipe(environment):
    command = [sys.executable, "-m", "bots.cli", "chat"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job won't
    with subprocess.Popen(
        command, env=environment, bufsize=0, preexec_fn=hear_ctrl_c, **pipes
    ) as chat:
        chat.stdin.write(b"hi\n")
        assert chat.stdout.readline() == b"Hello.\n"
        chat.send_signal(signal.SIGINT)
        assert (chat.wait(60), chat.stderr.read()) == (130, b"")


def test_terminal_prints_no_escape_sequence_from_the_model(corvid, model):
    model.queue("Plain \x1b]0;title\x07[bold]text[/bold] :smile:")
    assert corvid("ask", "hi").stdout == "Plain ]0;title[bold]text[/bold] :smile:\n"


def test_doctor_passes_and_then_names_a_bad_key(corvid, model):
    assert corvid("doctor").returncode == 0
    model.valid_keys = ["another"]
    result = corvid("doctor", "--json")
    failures = [line for line in map(json.loads, result.stdout.splitlines()) if not line["ok"]]
    assert result.returncode == 1
    assert all("key" in failure["detail"].lower() for failure in failures)
    assert "gsk_test_key" not in result.stdout


@pytest.mark.model
def test_embedded_model_answers_by_way_of_the_calculator(corvid):
    no_key = {"GROQ_API_KEY": "", "GROQ_BASE_URL": ""}
    small = {"CORVID_LLM_MODEL": "HuggingFaceTB/SmolLM2-360M-Instruct"}
    result = corvid("ask", "What is 15% of 2850?", "--json", env=no_key | small)
    answer = json.loads(result.stdout)
    assert answer["tools_used"] == ["calculator"]
    assert "427.5" in answer["response"]
