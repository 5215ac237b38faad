import pytest

from core.app.assistant import Assistant
from core.plugin.tool import tool
from core.types.messages import Message
from tests.chat import Chat
from tests.servers.llm import call, prompt_text
from tests.waiting import until


async def test_why_shows_the_asker_alone_what_was_used(chat, model):
    model.queue(call("calculator", expression="6*7"), "It is 42.")
    answer = await chat.say("ana", "What is 6*7?", chat.channel("general"))
    why = await chat.press("ana", answer, "Why?")
    assert why.address.private
    assert all(text in why.text for text in ("calculator", "42", "passed", chat.last_turn.id))
    assert "Only the person who asked" in (await chat.press("bo", answer, "Why?")).text


async def test_feedback_counts_only_from_the_asker_and_after_a_restart(make_services):
    async with Assistant(make_services()).running() as first:
        chat = Chat(first)
        answer = await chat.say("ana", "hi", chat.channel("general"))
    async with Assistant(make_services()).running() as second:
        chat.attach(second)
        await chat.press("bo", answer, "👎")
        assert chat.last_turn.feedback is None
        await chat.press("ana", answer, "👍")
        assert chat.last_turn.feedback == 1


async def test_answer_that_fails_its_check_says_so(chat, model):
    model.queue(call("calculator", expression="6*7"), "It is 48.")
    answer = await chat.say("ana", "What is 6*7?")
    assert "not backed" in answer.note


async def test_naming_the_asker_is_not_an_unbacked_claim(chat, model):
    chat.person("U1", name="Imogen")
    model.queue(call("calculator", expression="6*7"), "Hi Imogen! It is 42.")
    await chat.say("U1", "What is 6*7?")
    assert chat.last_turn.grounded is True


async def test_ask_a_human_notifies_once_and_quiets_the_thread(start, model):
    chat = await start(places={"help": {"staff_role": "S1"}})
    thread = chat.thread(chat.channel("help"))
    offer = await chat.press("ana", await chat.say("ana", "hi", thread), "👎")
    for _ in range(2):
        await chat.press("ana", offer, "Ask a human")
    assert [p.versions[-1].notify_role for p in chat.posts if p.versions[-1].notify_role] == ["S1"]
    assert await chat.say("ana", "Anyone?", thread) is None


async def test_unanswered_question_offers_a_human_at_once(start, model):
    chat = await start(places={"help": {"staff_role": "S1"}})
    model.queue("I don't know when the next release is.")
    answer = await chat.say("ana", "When is the next release?", chat.channel("help"))
    assert "Ask a human" in answer.buttons


class TestApproval:
    @pytest.fixture
    async def chat(self, start, model):
        llm = {"groq_api_key": None, "base_url": model.openai_url, "model": "test-model"}
        chat = await start(llm=llm)
        chat.launched = []

        @tool(side_effects=True, needs_approval=True)
        def launch(name: str) -> str:
            """Launch a kite."""
            chat.launched.append(name)
            return "It is up."

        chat.services.tools.add(launch)
        model.queue(call("launch", name="red ``` kite"))
        return chat

    async def test_runs_once_after_the_asker_approves(self, chat, model):
        await chat.say("ana", "Launch it", chat.channel("general"))
        request = next(post for post in chat.posts if "Approve" in post.buttons)
        assert "````\nname: red ``` kite\n````" in request.text
        assert "Only the person" in (await chat.press("bo", request, "Approve")).text
        assert chat.launched == []
        button = request.buttons["Approve"]
        await chat.press("ana", request, "Approve")
        await chat.assistant.press(button.action, button.value, chat.message("ana"))
        await chat.settle()
        assert chat.launched == ["red ``` kite"]
        assert (request.note, request.buttons) == ("Approved.", {})

    async def test_waiting_frees_the_conversation_and_denial_reaches_the_model(self, chat, model):
        request = await chat.say("ana", "Launch it")
        assert (await chat.say("ana", "hi")).text == "Hello."
        await chat.press("ana", request, "Deny")
        assert chat.launched == []
        assert "did not approve" in prompt_text(model.chat_requests[-1])

    async def test_request_lapses_after_ten_minutes(self, chat, model, clock):
        request = await chat.say("ana", "Launch it")
        clock.advance(minutes=10)
        await until(lambda: chat.last_turn.status == "done")
        assert (chat.launched, request.buttons) == ([], {})
        assert "lapsed" in prompt_text(model.chat_requests[-1])

    async def test_api_cannot_approve(self, chat, model):
        await chat.assistant.ask(Message.direct("Launch it", "ana", "api"))
        assert chat.launched == []
        assert "needs approval" in prompt_text(model.chat_requests[-1])
