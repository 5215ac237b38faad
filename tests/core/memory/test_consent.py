"""A request to forget in plain words shows what would go, and waits for a yes or a button."""

import pytest

from core.store import memories, reminders
from core.types.messages import Message
from tests.servers.llm import call

LEAVE = "I asked HR for parental leave from 3 March."
REQUEST = "Forget that my cat is called Zorblax."


def by_tool(about):
    return call("more_tools", need="forget"), call("forget", about=about)


@pytest.mark.parametrize(
    "text", ["forget I asked", "forget my last question", "Forget about my leave for now"]
)
@pytest.mark.parametrize("uses_tool", [True, False])
async def test_words_alone_erase_nothing(chat, model, text, uses_tool):
    await chat.say("ana", LEAVE)
    await chat.command("ana", "remind", "tomorrow at 9 ask Dana about the contract")
    model.queue(*(by_tool("what I asked") if uses_tool else ()), "No problem.")
    reply = await chat.say("ana", text)
    assert "Nothing is erased yet" in reply.text
    assert LEAVE in reply.text
    assert "Dana" not in reply.text
    assert chat.texts("ana") == [LEAVE]
    await chat.say("ana", "yes")
    assert not chat.on_disk("parental")
    assert len(chat.services.db.run(reminders.of_owners, ["slack:ana"])) == 1


@pytest.mark.parametrize("way", ["yes", "button", "command"])
async def test_a_yes_erases_it_with_the_request(chat, way):
    await chat.say("ana", "My cat is called Zorblax. I play the oboe.")
    question = await chat.say("ana", REQUEST)
    done = await {
        "yes": lambda: chat.say("ana", "Yes, please."),
        "button": lambda: chat.press("ana", question, "Forget"),
        "command": lambda: chat.command("ana", "forget", "yes"),
    }[way]()
    assert "Forgotten for good" in done.text
    assert not chat.on_disk("Zorblax")
    assert chat.texts("ana") == ["I play the oboe."]


async def test_a_fact_learned_while_the_question_waits_goes_too(chat):
    await chat.tell("ana", "My cat is called Zorblax. I knit.", "pet", "Zorblax")
    await chat.say("ana", REQUEST)
    await chat.job("extract")
    await chat.say("ana", "yes")
    assert not chat.on_disk("Zorblax")
    assert chat.texts("ana") == ["I knit."]


@pytest.mark.parametrize("between", ["no", "Shall we get lunch?", "a long wait", "another person"])
async def test_only_their_own_prompt_yes_counts(chat, clock, between):
    await chat.say("ana", "My cat is called Zorblax.")
    question = await chat.say("ana", REQUEST)
    if between == "another person":
        assert "no longer open" in (await chat.press("bo", question, "Forget")).text
    elif between == "a long wait":
        clock.advance(minutes=11)
    else:
        await chat.say("ana", between)
    await chat.say("bo" if between == "another person" else "ana", "yes")
    assert "My cat is called Zorblax." in chat.texts("ana")


async def test_a_list_that_was_declined_goes_when_the_thing_does(chat):
    await chat.say("ana", LEAVE, chat.channel("hr"))
    await chat.say("ana", "forget my last question")
    await chat.say("ana", "no")
    await chat.command("ana", "forget", "my parental leave")
    assert not chat.on_disk("3 March")


async def test_the_model_may_say_what_a_plain_request_means(chat, model):
    await chat.say("ana", "I keep bees.")
    model.queue(*by_tool("keeping bees"))
    await chat.press("ana", await chat.say("ana", "Forget my pastime, please."), "Forget")
    assert not chat.on_disk("bees")


async def test_a_channel_is_not_told_what_was_known_or_whether_anything_was(chat, model):
    await chat.say("ana", "I keep bees on the roof.")
    general, seen = chat.channel("general"), []
    for what in ("goats", "bees"):
        model.queue(*by_tool(what), "All right.")
        await chat.say("ana", f"Please forget that I keep {what}", general)
        public = [post.text for post in chat.posts if not post.address.private][-1]
        seen.append((model.chat_requests[-1]["messages"][-1]["content"], public))
    assert seen[0] == seen[1]
    [question] = [post for post in chat.posts if "roof" in post.text]
    assert question.address.private
    await chat.say("ana", "yes", general)
    assert chat.texts("ana") == []


async def test_the_api_gets_the_list_in_its_answer(assistant, services):
    async def say(text):
        return (await assistant.ask(Message.direct(text, "ana", "api"))).response

    await say("My cat is called Zorblax.")
    assert "My cat is called Zorblax." in await say("Forget my cat.")
    assert "Forgotten" in await say("yes")
    assert services.db.run(memories.of_owners, ["api:ana"]) == []
