"""Erasure reaches what conversations and the chat index keep, down to the bytes."""

import pytest

from core.store import conversations
from core.types.messages import Attachment
from tests.learning import LearningChat
from tests.servers.llm import call, prompt_text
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


async def test_the_word_that_named_it_and_a_number_written_otherwise_go(chat, model):
    await chat.say("ana", "I was diagnosed with diabetes last spring. My salary is 73450 euros.")
    model.queue("Oats are good. With your diabetes, skip the syrup. On 73,450 a year, buy eggs.")
    await chat.say("ana", "What is a good breakfast?")
    for request in ("my diabetes", "my salary"):
        await chat.command("ana", "forget", request)
    assert chat.last_turn.answer == "Oats are good. [forgotten]"
    assert not chat.on_disk("diabet") + chat.on_disk("73,450")


async def send_cv(chat, who="ana"):
    chat.files["u"] = b"I live at 14 Quenbury Road in Leeds.\nI know Rust."
    await chat.say(who, "Check this.", attachments=(Attachment(name="cv.txt", url="u"),))
    await chat.say(who, "Is it too short?")


@pytest.mark.parametrize("request_", ["my address", "Quenbury"])
async def test_it_goes_from_the_persons_file_and_the_rest_stays(chat, model, request_):
    if request_ == "my address":
        await chat.say("ana", "I live at 14 Quenbury Road.")
    await send_cv(chat)
    asked = await chat.command("ana", "forget", request_)
    assert "In a file of yours: I live at 14 Quenbury Road in Leeds" in asked.text
    await chat.press("ana", asked, "Forget")
    assert not chat.on_disk("Quenbur")
    await chat.say("ana", "Which languages are in it?")
    assert "I know Rust" in prompt_text(model.chat_requests[-1])


async def test_a_file_is_forgotten_by_its_name_and_by_its_sender_alone(chat):
    await send_cv(chat)
    assert "found nothing" in (await chat.command("bo", "forget", "cv.txt")).text
    assert "Your file: cv" in (await chat.command("ana", "forget", "the file cv.txt")).text
    assert not chat.on_disk("Quenbur")
    assert [chat.turn_of(one).question for one in chat.said] == ["Check this.", "Is it too short?"]


async def test_it_goes_from_the_persons_indexed_messages_and_notes(make_services, model, slack):
    team = Team(make_services, model, slack=slack)
    team.said_earlier("UBEN", "CENG", "Use my locker, the code is 482913.", days_ago=3)
    team.said_earlier("UBEN", "CENG", "We chose Zebracorn for the job queue.", days_ago=3)
    try:
        await team.start()
        await team.index("CENG")
        await team.command("UBEN", "CENG", "note The spare key is behind 482913.")
        await team.ask("UBEN", None, "My locker code is 482913.")
        await team.ask("UADA", None, "What is the code of the locker?")
        asked = await team.command("UBEN", None, "forget my locker code")
        assert "Indexed message: Use my locker" in asked and "Team note: The spare" in asked
        await team.command("UBEN", None, "forget yes")
        assert not team.is_on_disk("482913")
        assert "Zebracorn" in await team.ask("UADA", None, "What did we choose for the job queue?")
    finally:
        await team.stop()


async def test_a_word_goes_where_it_is_said_of_the_person_and_not_elsewhere(chat, model):
    await chat.say("ana", "I am pregnant, due in May, please keep it quiet")
    await chat.say("ana", "My boss is Dana Whitfield.")
    stays = "The last boss is a dragon."
    model.queue(f"{stays} Since you are pregnant, rest. Or ask your boss.")
    await chat.say("ana", "How does the game end?")
    await chat.assistant.message_deleted(chat.said[0].place, chat.said[0].id)
    await chat.command("ana", "forget", "my boss")
    assert chat.last_turn.answer == f"{stays} [forgotten]"
    assert not chat.on_disk("pregnan")


async def test_a_reminder_that_holds_what_was_only_asked_about_is_listed(chat, model):
    model.queue(call("reminders", when="tomorrow at 9", text="call about the biopsy"))
    await chat.say("ana", "remind me tomorrow at 9 to call about the biopsy")
    asked = await chat.command("ana", "forget", "the biopsy")
    assert "Reminder: call about the biopsy" in asked.text
    await chat.press("ana", asked, "Forget")
    assert not chat.on_disk("biops")
