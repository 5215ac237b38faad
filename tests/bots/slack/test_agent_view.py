"""The working status, the stop button and suggested prompts, and doing without them."""

import pytest

from core.knowledge.library import Library
from tests.bots.slack.helpers import answer, settle
from tests.servers.llm import Reply
from tests.waiting import until


@pytest.fixture
def slack(slack):
    slack.scopes.add("assistant:write")
    return slack


def status(slack, channel, thread):
    return slack.statuses.get((channel, thread), [""])[-1]


@pytest.mark.parametrize("in_dm", [True, False])
async def test_a_thread_shows_work_until_its_answer_is_there(slack, start, model, in_dm):
    await start()
    channel = slack.dm("UADA") if in_dm else "CGENERAL"
    model.queue(Reply("Done.", delay=0.3))
    root = slack.mention("UADA", channel, "What is a rook?")
    await answer(slack, channel, root)
    await until(lambda: status(slack, channel, root) == "active")
    assert slack.statuses[channel, root][0] == "processing"


async def test_the_button_stops_the_askers_turn_in_that_thread_alone(slack, start, model):
    await start()
    model.fallback = Reply("word " * 3000, chunk_delay=0.05)
    one, other = (slack.mention("UADA", "CGENERAL", "Tell me a story") for _ in range(2))
    await until(lambda: slack.replies("CGENERAL", one) and slack.replies("CGENERAL", other))
    slack.press_stop("UBEN", "CGENERAL", other)
    slack.press_stop("UADA", "CGENERAL", one)
    assert (await answer(slack, "CGENERAL", one)).note == "Stopped."
    await until(lambda: status(slack, "CGENERAL", one) == "active")
    assert status(slack, "CGENERAL", other) == "processing"


async def test_a_status_with_no_turn_behind_it_is_cleared(slack, start):
    await start()
    slack.add_user("UGIL", "Gil", guest=True)
    refused = slack.say_in_dm("UGIL", "hi")
    slack.press_stop("UADA", "CGENERAL", "1.000001")
    await settle(slack)
    assert status(slack, slack.dm("UGIL"), refused) == "active"
    assert status(slack, "CGENERAL", "1.000001") == "active"


@pytest.mark.parametrize("refusal", ["old manifest", "feature_disabled", "internal_error"])
async def test_where_it_is_refused_a_dm_is_answered_in_place(slack, start, refusal):
    if refusal == "old manifest":
        slack.scopes.remove("assistant:write")
    else:
        slack.broken["agents.sessions.setStatus"] = refusal
    await start()
    slack.open_messages_tab("UADA")
    for nth in (1, 2):
        slack.say_in_dm("UADA", "hi")
        assert (await answer(slack, slack.dm("UADA"), "", nth)).text.startswith("Hello.")
    assert len(slack.calls_to("agents.sessions.setStatus")) <= 1 + (refusal == "internal_error")


async def test_the_suggested_prompts_fit_what_this_install_can_do(slack, start, tmp_path):
    services = await start(tools={"off": ["reminders"]})

    async def suggested():
        slack.open_messages_tab("UADA")
        await settle(slack)
        return " ".join(prompt["message"] for prompt in slack.prompts[slack.dm("UADA")])

    before = await suggested()
    assert "documents" not in before
    assert "Remind" not in before
    (file := tmp_path / "a.md").write_text("The office opens at nine.")
    await Library(services).add([str(file)], None, lambda *_: None)
    assert "documents" in await suggested()
