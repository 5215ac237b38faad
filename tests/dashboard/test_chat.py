import streamlit as st

from core.admin.insight import chat as talking
from core.admin.insight.viewer import Viewer
from core.plugin.tool import Tool
from core.plugin.tool_context import ToolOutput
from core.types import outlet
from core.types.messages import Message
from tests.servers.llm import Failure, Reply, call, prompt_text
from tests.waiting import until


async def test_chat_answers_with_its_trace_for_whoever_typed(new_tab, chat, model):
    model.queue(call("calculator", expression="2850*0.15"), "That is 427.5.")
    await (tab := new_tab()).open("chat")
    await tab.press("What is 15% of 2850?")
    await chat.settle()
    shown = await tab.run()
    assert "That is 427.5." in shown and "Tool: calculator" in shown
    tab.app.feedback[0].set_value(0)
    await tab.run()
    assert "2850?" in (listed := await tab.open("traces")) and "disliked" in listed
    assert "2850?" not in await new_tab().open("traces")

    await tab.open("chat")
    await tab.press("New chat")
    await tab.say("Tell me a joke")
    await chat.settle()
    assert "427.5" not in prompt_text(model.chat_requests[-1])


async def test_chat_keeps_a_message_while_corvid_is_stopped_and_refuses_a_huge_one(tab, start):
    await tab.open("chat")
    await tab.say(huge := "word " * 50_000)
    assert "Shorten it" in tab.app.error[0].value
    assert tab.app.chat_input[0].proto.value == huge
    assert "Corvid is not running" in await tab.say("hi")
    await (await start()).settle()
    assert "Hello." in await tab.run()


async def test_a_turn_that_is_stopped_says_so(tab, chat, model):
    model.queue(Reply("Too late.", delay=60))
    await tab.open("chat")
    await tab.press("I keep bees, and I live in Ghent.")
    await until(lambda: model.chat_requests)
    await tab.press("Stop")
    await chat.settle()
    assert "Stopped." in await tab.run()


async def test_a_reminder_waits_in_chat_until_it_is_dismissed(tab, services):
    address = Message.direct("", "admin", "dashboard").address
    await services.delivery.send(address, outlet.Reply("Water the ferns."), "reminder:1")
    assert "Water the ferns." in await tab.open("chat")
    assert "Water the ferns." not in await tab.press("Dismiss")


async def test_each_browser_has_its_own_conversation_and_memory(new_tab, chat, model):
    model.queue("Dear all, the kite fair is on.", "There once was a yak from Peru.")
    (ana := new_tab()), (ben := new_tab())
    for tab, text in ((ana, "Draft a note about the fair"), (ben, "Write a limerick on my yak")):
        await tab.open("chat")
        await tab.say(text)
        await chat.settle()
    await ana.say("now shorten it")
    await chat.settle()
    prompt = prompt_text(model.chat_requests[-1])
    assert "kite fair" in prompt and "yak" not in prompt
    assert "kite fair" not in await ben.open("chat", **ana.app.query_params)


async def test_past_conversations_outlast_a_restart_and_go_on(new_tab, chat, model, clock):
    model.queue("Call it Biscuit.")
    await (tab := new_tab("laptop")).open("chat")
    await tab.say("Suggest a name for a dog")
    await chat.settle()
    await tab.say("/new")
    await tab.say("Tell me a joke")
    await chat.settle()
    clock.advance(days=3)
    st.cache_resource.clear()

    tab = new_tab("laptop")
    assert "Biscuit" not in await tab.open("chat")
    assert "Call it Biscuit." in await tab.press("Suggest a name for a dog")
    await tab.say("Spell that backwards")
    await chat.settle()
    said = [one["content"] for one in model.chat_requests[-1]["messages"][1:-1]]
    assert "Call it Biscuit." in said and not any("joke" in one for one in said)


async def test_a_draft_shows_while_it_is_written(tab, chat, model):
    model.queue(Reply(chunks=["Kites are old. ", "They came from China."], chunk_delay=60))
    await tab.open("chat")
    await tab.say("Tell me about kites")

    async def has_draft():
        return "Kites are old." in await tab.run()

    await until(has_draft)
    assert "China" not in tab.text


async def test_a_command_is_answered_without_a_model_and_stores_nothing(tab, chat, model):
    await tab.open("chat")
    assert "/timezone [zone]" in await tab.say("/help")
    assert "Europe/Lisbon" in await tab.say("/timezone Lisbon")
    assert "Add the question after /ask." in await tab.say("/ask")
    assert model.requests == [] and chat.on_disk("Show or set your time zone") == []


async def test_a_failed_answer_looks_failed_and_is_retried(tab, chat, model):
    model.refuse = lambda _: Failure(400, "No.")
    await tab.open("chat")
    await tab.say("Tell me about kites")
    await chat.settle()
    await tab.run()
    assert "reference" in tab.app.error[0].value and not tab.app.feedback
    model.refuse = lambda _: None
    await tab.press("Retry")
    await chat.settle()
    assert "Hello." in await tab.run() and not tab.app.error
    assert len(tab.app.chat_message) == 2
    said = [one for one in model.chat_requests[-1]["messages"] if one["role"] == "user"]
    assert len(said) == 1


async def test_a_file_is_read_again_for_a_retry_and_goes_with_its_message(tab, chat, model):
    model.refuse = lambda _: Failure(400, "No.")
    rota = talking.Attached("rota.txt", "text/plain", b"Zebulon leads the night shift.")
    await talking.send(Viewer(chat.services), here := "a" * 12, "Who leads at night?", [rota])
    await chat.settle()
    model.refuse = lambda _: None
    assert "rota.txt" in await tab.open("chat", chat=here)
    await tab.press("Retry")
    await chat.settle()
    await tab.say("And who was that?")
    await chat.settle()
    assert prompt_text(model.chat_requests[-1]).count("Zebulon") == 1
    await tab.say("/forget everything")
    await tab.press(next(one.label for one in tab.app.button if str(one.key).startswith("press_")))
    assert chat.on_disk("Zebulon") == []


async def test_a_command_takes_an_attachment(chat):
    notes = talking.Attached("notes.md", "text/markdown", b"Lunch is at noon.")
    reply = await talking.send(Viewer(chat.services), "a" * 12, "/docs add", [notes])
    assert reply.text.startswith("Added notes") and reply.note == "Only you get answers from it."


async def test_a_tool_waits_for_approval(tab, chat, model):
    async def launch(_, arguments):
        return ToolOutput("Launched.")

    schema = {"type": "object", "properties": {}}
    chat.services.tools.add(Tool("launch", "Launch a kite.", schema, launch, needs_approval=True))
    model.queue(call("launch"), "It is up.")
    await tab.open("chat")
    await tab.say("Use the launch tool to launch a kite")
    await chat.settle()
    assert "May I run" in await tab.run()
    await tab.press("Approve")
    await chat.settle()
    assert "It is up." in await tab.run() and "Launched." in tab.text
