"""Erasure reaches what conversations and the chat index keep, down to the bytes."""

from core.store import conversations
from core.types.messages import Attachment
from tests.learning import LearningChat
from tests.servers.llm import prompt_text
from tests.team import Team
from tests.waiting import until


async def test_a_running_summary_is_made_again_without_it(start, model):
    chat = LearningChat((await start(agent={"history_tokens": 900})).assistant, model)

    def summary(body):
        words = [word for word in ("Zorblax", "oboe") if word in prompt_text(body)]
        return {"summary": f"They spoke of {' and '.join(words)}."}

    async def talk_until_summarised():
        for number in range(8):
            await chat.say("ana", f"Tell me about owls, part {number}. " + "Go into detail. " * 25)
        talk = chat.last_turn.conversation
        return (await until(lambda: chat.services.db.run(conversations.summary_of, talk))).text

    model.on_schema("RunningSummary", summary)
    await chat.say("ana", "My cat is called Zorblax. I play the oboe.")
    assert await talk_until_summarised() == "They spoke of Zorblax and oboe."
    model.queue("Sure. Zorblax would like them.")
    await chat.say("ana", "Would my pet like owls?")
    await chat.command("ana", "forget", "Zorblax")
    assert not chat.on_disk("Zorblax")
    assert await talk_until_summarised() == "They spoke of oboe."


async def test_a_deleted_attachment_goes_from_later_replies(chat, model):
    chat.files["u"] = b"The supplier is Quuxton Metals."
    file = Attachment(name="terms.txt", url="u", media_type="text/plain", size=31)
    await chat.say("ana", "Read this.", attachments=(file,))
    model.queue("Let me see. It names Quuxton.")
    await chat.say("ana", "Who do we buy from?")
    await chat.assistant.message_deleted(chat.said[0].place, chat.said[0].id)
    assert not chat.on_disk("Quuxton")
    assert chat.last_turn.answer == "Let me see. [forgotten]"


async def test_a_deleted_message_of_indexed_chat_goes_from_replies(make_services, model, slack):
    team = Team(make_services, model, slack=slack)
    said = team.said_earlier("UADA", "CENG", "We chose Zebracorn for the job queue.", days_ago=3)
    try:
        await team.start()
        await team.index("CENG")
        model.queue("Good question! I believe Zebracorn, though do check before building on it.")
        assert "Zebracorn" in await team.ask("UBEN", None, "What did we choose for the job queue?")
        await team.do(lambda: slack.delete("CENG", said))
        await until(lambda: not team.is_on_disk("Zebracorn"))
        assert team.is_on_disk("What did we choose")
    finally:
        await team.stop()
