import subprocess
import sys
from contextlib import contextmanager

import pytest

from core.store import reminders
from tests.bots.slack.helpers import answer
from tests.servers.llm import Reply, call
from tests.waiting import free_port, until


@contextmanager
def corvid_until_killed(environment):
    command = [sys.executable, "-m", "bots.cli", "run", "--no-dashboard"]
    variables = environment | {"CORVID_API_PORT": str(free_port())}
    with subprocess.Popen(command, env=variables) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.slow
async def test_a_kill_between_saving_and_replying_leaves_one_of_each(
    slack, model, environment, services
):
    model.queue(call("reminders", when="in 2 hours", text="Tea"), Reply("Never sent.", delay=600))
    with corvid_until_killed(environment | slack.environment):
        await until(lambda: slack.calls_to("apps.connections.open"), 120)
        thread = slack.mention("UADA", "CGENERAL", "remind me in 2 hours about tea")
        await until(lambda: len(model.chat_requests) == 2, 120)
    model.queue(call("reminders", when="in 2 hours", text="Tea"), "It is set.")
    with corvid_until_killed(environment | slack.environment):
        await until(lambda: len(model.chat_requests) == 4, 120)
        await answer(slack, "CGENERAL", thread)
    [reply] = slack.replies("CGENERAL")
    assert (reply.thread, reply.text.startswith("It is set.")) == (thread, True)
    assert len(services.db.run(reminders.of_owners, ["slack:UADA"])) == 1
