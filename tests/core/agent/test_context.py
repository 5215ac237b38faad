import pytest

from core.knowledge.library import Library
from core.plugin.feature import ContextSource, Feature, Gathered
from core.types.messages import Message
from tests.servers.llm import prompt_text

TOKEN = "xoxb-" + "1234567890-abcdefghijklmnop"


@pytest.mark.parametrize("asked_by", ["summarize", "a mention"])
async def test_secrets_that_others_posted_reach_no_prompt(chat, model, asked_by):
    thread = chat.thread(chat.channel("general"))
    chat.said.append(chat.message("bo", f"My password is hunter2. Use {TOKEN} too.", thread))
    if asked_by == "summarize":
        await chat.command("ana", "summarize", place=thread)
    else:
        await chat.say("ana", "What did Bo say?", thread, called=True)
    assert "My password is [secret]. Use [secret] too." in prompt_text(model.chat_requests[-1])


async def test_a_files_name_does_not_make_it_an_admins_correction(assistant, model):
    text = b"The modem uses Reed-Solomon error correction."
    await Library(assistant.services).add_bytes("error-correction.md", text)
    await assistant.ask(Message.direct("Which error correction does the modem use?", "ana"))
    prompt = prompt_text(model.chat_requests[0])
    assert "Reed-Solomon" in prompt
    assert "overrides" not in prompt


async def test_a_request_that_is_complete_in_itself_gets_no_passages(assistant, model):
    await Library(assistant.services).add_bytes("race.md", b"The race is 5 miles, or 8 km.")
    for question in ("Convert 5 miles to km", "How many miles is the race?"):
        await assistant.ask(Message.direct(question, question))
    assert ["race.md" in prompt_text(body) for body in model.chat_requests] == [False, True]


async def test_a_feature_adds_to_the_prompt(assistant, model):
    async def gather(asking, room):
        said = [f"Bo: {asking.question} has room for {room > 0}"]
        return Gathered(remarks=said, tools=["weather"], left_out="Older talk is not shown.")

    assistant.services.features.append(Feature(context=[ContextSource("thread", gather)]))
    await assistant.ask(Message.direct("Any thoughts?", "ana"))
    request = model.chat_requests[0]
    assert "Bo: Any thoughts? has room for True" in prompt_text(request)
    assert "Older talk is not shown." in prompt_text(request)
    assert "weather" in [tool["function"]["name"] for tool in request["tools"]]
