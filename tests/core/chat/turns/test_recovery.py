import asyncio

import pytest

from core.app.assistant import Assistant
from core.plugin.tool import tool
from tests.chat import Chat
from tests.servers.llm import Reply, call, prompt_text
from tests.waiting import until


@pytest.fixture
def process(make_services, model):
    def start(with_tool):
        llm = {"groq_api_key": None, "base_url": model.openai_url, "model": "test-model"}
        assistant = Assistant(make_services(llm=llm))
        assistant.services.tools.add(with_tool)
        return assistant

    return start


async def interrupt(process, with_tool, when):
    async with process(with_tool).running() as first:
        chat = Chat(first)
        await chat.send("ana", "Pay the bill")
        await until(when)
    chat.attach(second := process(with_tool))
    async with second.running():
        await chat.settle()
    return chat


async def test_finished_side_effect_is_reused(process, model):
    paid = []

    @tool(side_effects=True)
    def pay() -> str:
        """Pay."""
        paid.append(1)
        return "Receipt 7."

    model.queue(call("pay"), Reply("Too late.", delay=60), "Paid.")
    chat = await interrupt(process, pay, lambda: len(model.chat_requests) == 2)
    assert paid == [1]
    assert "Receipt 7." in prompt_text(model.chat_requests[-1])
    assert [post.text for post in chat.posts] == ["Paid."]


@pytest.mark.parametrize(
    ("side_effects", "runs", "told"), [(True, 1, "not repeated"), (False, 2, "Fine.")]
)
async def test_interrupted_call_repeats_only_if_harmless(process, model, side_effects, runs, told):
    started = []

    @tool(side_effects=side_effects)
    async def pay() -> str:
        """Pay."""
        started.append(1)
        await asyncio.sleep(15 if len(started) == 1 else 0)
        return "Fine."

    model.queue(call("pay"))
    await interrupt(process, pay, lambda: started)
    assert len(started) == runs
    assert told in prompt_text(model.chat_requests[-1])


async def test_stop_ends_a_turn_with_its_draft(chat, model):
    model.queue(Reply("x", chunks=["Once upon ", *["a time "] * 100], chunk_delay=0.5))
    await chat.send("ana", "Tell me a story")
    draft = (await until(lambda: chat.posts))[0]
    await chat.command("ana", "stop")
    assert draft.text.startswith("Once upon")
    assert (draft.note, chat.last_turn.status) == ("Stopped.", "stopped")


async def test_turns_of_a_conversation_run_in_order_while_others_go_ahead(chat, model):
    def echo(body):
        text = body["messages"][-1]["content"]
        return Reply(f"Got {text}", delay=3 if text == "one" else 0)

    model.fallback = echo
    await chat.say("bo", "warm up")
    chat.posts.clear()
    for user, text in [("ana", "one"), ("ana", "two"), ("ana", "three"), ("bo", "hi")]:
        await chat.send(user, text)
    await chat.settle()
    assert [post.text for post in chat.posts] == ["Got hi", "Got one", "Got two", "Got three"]
