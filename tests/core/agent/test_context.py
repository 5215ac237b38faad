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


async def test_a_figure_in_a_question_withholds_no_document(assistant, model):
    prices = b"The Pro plan costs $18 a seat.\n\nThe per diem is 40 euros. Mileage rate: $0.30."
    await Library(assistant.services).add_bytes("prices.md", prices)
    for question in (
        "How much are 12 seats on the Pro plan?",
        "what is 5 times the per diem?",
        "How much is 120 km at our mileage rate?",
    ):
        await assistant.ask(Message.direct(question, question))
        request = model.chat_requests[-1]
        assert "prices.md" in prompt_text(request)
        assert "search_docs" in [tool["function"]["name"] for tool in request["tools"]]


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
