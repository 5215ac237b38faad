"""`corvid run` and `corvid worker` as processes that share only PostgreSQL."""

import asyncio
import json
import signal
from contextlib import ExitStack

import pytest

from core.store import reminders
from tests.bots.slack.helpers import answer
from tests.process import Running
from tests.servers.llm import Reply, call
from tests.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def database_url(postgres_url):
    return postgres_url


@pytest.fixture
def machine(environment, slack, tmp_path):
    """Start a command with a data folder of its own."""
    with ExitStack() as stack:

        def start(name, *arguments):
            variables = environment | slack.environment | {"CORVID_HOME": str(tmp_path / name)}
            running = stack.enter_context(Running(variables, *arguments))
            stack.callback(lambda: print(running.output))
            return running

        yield start


async def ready(worker):
    await until(lambda: "The worker is ready" in worker.output, 240)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
async def test_one_of_two_workers_is_lost_mid_turn(machine, slack, model, services, blow):
    door, first = machine("door", "run", "--no-dashboard", "--no-work"), machine("a", "worker")
    await asyncio.gather(door.ready(), ready(first))
    draft = Reply(chunks=["It is ", *["nearly "] * 600], chunk_delay=1)
    model.queue(call("reminders", when="in 2 hours", text="Tea"), draft, "It is set.", "Second.")
    thread = slack.mention("UADA", "CGENERAL", "remind me in 2 hours about tea")
    await until(lambda: any("It is" in post.text for post in slack.posts))
    slack.mention("UADA", "CGENERAL", "thanks", thread=thread)
    await ready(machine("b", "worker"))
    assert len(model.chat_requests) == 2  # the turn of a living worker is left alone

    first.process.send_signal(blow)
    await answer(slack, "CGENERAL", thread, nth=2)
    first.process.send_signal(signal.SIGCONT)
    if blow == signal.SIGSTOP:
        await until(lambda: "work is up" in first.output)

    texts = [post.text for post in slack.replies("CGENERAL")]
    assert [text.partition(".")[0] for text in texts] == ["It is set", "Second"]
    assert len(services.db.run(reminders.of_owners, ["slack:UADA"])) == 1


async def test_run_alone_answers_and_outlives_the_database(machine, model, postgres, corvid):
    alone = machine("alone", "run", "--no-dashboard")
    await alone.ready()
    model.queue(Reply("Lost.", delay=600), "Found.")
    asking = asyncio.create_task(alone.ask("hi"))
    await until(lambda: model.chat_requests)

    async def says_so():
        return (await alone.health())["parts"]["database"] == "down"

    postgres.crash()
    try:
        await until(says_so)
    finally:
        postgres.start()
    assert (await asking)["response"] == "Found."
    await alone.ready()
    assert json.loads(corvid("ask", "hi", "--json").stdout)["response"] == "Hello."

    alone.process.terminate()
    assert alone.process.wait(60) == 0
    assert postgres.password not in alone.output
    assert '"level": "error"' not in alone.output


@pytest.mark.parametrize("command", [["worker"], ["run", "--no-work"]])
def test_workers_need_postgresql(corvid, command):
    refused = corvid(*command, env={"CORVID_DATABASE_URL": ""})
    assert (refused.returncode, "CORVID_DATABASE_URL" in refused.stderr) == (1, True)
