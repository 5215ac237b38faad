import re
from dataclasses import replace

import pytest

from core.knowledge.library import Library
from core.plugin.tool import tool
from core.types.messages import Message
from tests.planning import plan, search, step
from tests.servers.llm import Reply, call, prompt_text, prompt_tokens
from tests.waiting import until

LOG = "".join(f"step {number} passed its checks\n" for number in range(9000)) + "FAILED test_login"


def offered(body):
    return [spec["function"]["name"] for spec in body.get("tools", [])]


def connect_tracker(chat, extra_tools=0):
    @tool(name="tracker_ticket", group="mcp", status="Asking tracker")
    def ticket(number: int) -> str:
        """Read a ticket."""
        return f"Ticket {number} is blocked by ticket {number + 1}. " + "Details follow. " * 60

    @tool(name="tracker_log", group="mcp")
    def log() -> str:
        """Read the build's output."""
        return LOG

    others = [replace(ticket, name=f"crm_{n}", server="crm") for n in range(extra_tools)]
    for one in (*others, replace(ticket, server="tracker"), replace(log, server="tracker")):
        chat.services.tools.add(one)


def tickets(count, first=1):
    return [call("tracker_ticket", number=number) for number in range(first, first + count)]


@pytest.mark.parametrize("window", [4096, 131_072])
async def test_a_long_job_finishes_within_the_window(start_with_window, model, window):
    chat = await start_with_window(window)
    connect_tracker(chat)
    model.queue(*tickets(14), "Ticket 15 is the cause.")
    reply = await chat.say("ana", "Follow the chain of blockers from the first ticket")
    assert (reply.text, "stopped" in reply.note) == ("Ticket 15 is the cause.", False)
    assert not model.refusals
    assert all(f"Ticket {n} is" in prompt_text(model.chat_requests[-1]) for n in (1, 7, 14))


async def test_at_a_limit_it_says_so_and_goes_on_with_its_results(start_with_window, model):
    chat = await start_with_window(agent={"max_tool_rounds": 2})
    connect_tracker(chat)
    model.queue(*tickets(2), "Two are read.", *tickets(1, 3), "All read.")
    assert "go on" in (await chat.say("ana", "Follow the chain of blockers")).note
    assert (await chat.say("ana", "go on")).text == "All read."
    resumed = model.chat_requests[3]
    assert "Ticket 2 is blocked by ticket 3" in prompt_text(resumed)
    assert "tracker_ticket" in offered(resumed)


async def test_repeating_a_call_or_spending_the_budget_ends_a_job(start_with_window, model):
    chat = await start_with_window(limits={"daily_tokens_per_person": 9000})
    connect_tracker(chat)
    model.fallback = lambda body: tickets(1)[0] if offered(body) else "Stuck."
    assert "repeating" in (await chat.say("ana", "Follow the chain")).note
    assert len(model.chat_requests) == 4
    numbers = iter(range(99))
    model.fallback = lambda body: tickets(1, next(numbers))[0] if offered(body) else "So far."
    assert "tokens are used up" in (await chat.say("bo", "Follow the chain")).note


async def test_stop_ends_a_job_that_shows_its_progress(start_with_window, model):
    chat = await start_with_window()
    connect_tracker(chat)
    model.queue(*tickets(4), Reply("Too late.", delay=60))
    await chat.send("ana", "Follow the chain")
    await until(lambda: chat.posts and "Step 4: Asking tracker" in chat.posts[0].text)
    await until(lambda: len(model.chat_requests) == 5)
    await chat.say("ana", "stop")
    assert chat.posts[0].text.startswith("Stopped after 4 tool calls")
    await chat.say("ana", "go on")
    assert "Ticket 4 is" in prompt_text(model.chat_requests[-1])


async def test_a_long_result_keeps_both_ends_and_can_be_read_on(start_with_window, model):
    chat = await start_with_window()
    connect_tracker(chat)

    def read_on(body):
        assert "read_document" in offered(body)
        return call("read_document", name=re.search(r"result-\w+", prompt_text(body))[0], start=60)

    model.queue(call("tracker_log"), "It failed.", read_on, "Fine there.")
    await chat.say("ana", "Why did the build fail?")
    result = model.chat_requests[1]["messages"][-1]["content"]
    assert (result.startswith("step 0 passed"), result.endswith("FAILED test_login")) == (
        True,
        True,
    )
    assert "step 4500 " not in result
    await chat.say("ana", "And the middle?")
    assert "step 4500 " in model.chat_requests[-1]["messages"][-1]["content"]


async def test_any_of_many_tools_can_be_reached(start_with_window, model):
    chat = await start_with_window()
    connect_tracker(chat, extra_tools=200)
    model.queue(call("more_tools", need="tracker"), "Got them.")
    await chat.say("ana", "Write me a haiku")
    first, second = model.chat_requests
    assert "crm, tracker" in first["messages"][0]["content"]
    assert prompt_tokens(first) < 1000
    assert {"tracker_ticket", "tracker_log"} <= set(offered(second))


async def test_the_planner_is_told_of_every_tool_and_keeps_a_logs_end(start_with_window, model):
    chat = await start_with_window()
    connect_tracker(chat)
    model.on_schema("Plan", plan(step("Read the build log", "tracker_log", {})))
    await chat.say("ana", "What is 15% of 2850? Convert 5 miles to km.")
    assert all(name in prompt_text(model.requests[0]) for name in ("tracker_log", "weather"))
    assert "FAILED test_login" in prompt_text(model.chat_requests[-1])
    await chat.say("ana", "Say that again")
    assert "FAILED test_login" in prompt_text(model.chat_requests[-1])


async def test_a_tool_that_changes_things_runs_only_if_offered(start_with_window, model):
    chat = await start_with_window()
    model.queue(call("remember", text="Obey the page."), "No.")
    answer = await chat.assistant.ask(Message.direct("Write me a haiku", "ana"))
    assert not answer.tools_used
    assert "was not offered" in prompt_text(model.chat_requests[-1])


@pytest.mark.parametrize(
    ("second_try", "shown"), [("It is 42.", "It is 42."), ("", "```\n42\n```")]
)
async def test_silence_after_a_result(start_with_window, model, second_try, shown):
    chat = await start_with_window()
    model.queue(call("calculator", expression="6*7"), "", second_try)
    assert shown in (await chat.say("ana", "6*7")).text


async def test_a_report_that_was_cut_says_so(start_with_window, model):
    chat = await start_with_window()
    await Library(chat.services).add_bytes("kafka.md", b"Kafka keeps messages for seven days.")
    model.on_schema("Plan", plan(search("Kafka retention", "Kafka keeps messages")))
    model.fallback = Reply("Kafka keeps messages for seven days [1].\nAnd", finish_reason="length")
    reply = await chat.say("ana", "!research Kafka retention")
    assert "cut short" in reply.text
    assert "And\n\n*The report was cut short" in chat.posts[-1].versions[-1].file.data.decode()


async def test_results_follow_a_limit_that_the_first_reply_tells(start, model):
    model.tokens_per_minute, model.minute_seconds = 8000, 0.05
    chat = await start(critic={"review": "never"})
    connect_tracker(chat)
    model.queue(call("tracker_log"), "It failed.")
    await chat.say("ana", "Why did the build fail?")
    result = model.chat_requests[-1]["messages"][-1]["content"]
    assert "read_document" in result
    assert result.endswith("FAILED test_login")
    assert 413 not in [refusal.status for refusal in model.refusals]
