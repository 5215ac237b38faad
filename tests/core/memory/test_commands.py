import json
import re

import pytest

from core.app.assistant import Assistant
from core.base.errors import CorvidError
from core.memory.accounts import erase_everything
from core.memory.transferring import transfer
from core.store import reminders
from core.types.messages import Message
from tests.learning import LearningChat
from tests.waiting import until


async def test_the_list_says_when_and_where_and_holds_no_questions(chat, clock):
    assert "nothing about you" in (await chat.command("ana", "memory")).text
    await chat.tell("ana", "Well, I keep bees.", "hobby", "bees", sentence="I keep bees.")
    await chat.job("extract")
    await chat.say("ana", "I like *stars*.", chat.channel("general"))
    await chat.say("ana", "Where do I live?")
    listing = await chat.command("ana", "memory")
    today = clock.now().date()
    assert re.findall(r"^- `#\d+` (.*)", listing.text, re.MULTILINE) == [
        rf"I like \*stars\*. ({today} in #general on Slack)",
        f"I keep bees. ({today} in private on Slack)",
    ]
    assert "stars" not in (await chat.command("ana", "memory", "bees")).text


async def test_a_long_list_comes_in_pages(chat):
    for number in range(12):
        await chat.command("ana", "remember", f"Note {number}.")
    assert "Page 1 of 2: `memory page 2`" in (await chat.command("ana", "memory")).text
    assert "Note 0." in (await chat.command("ana", "memory", "page 2")).text


async def test_a_correction_replaces_the_fact_and_stays_private(chat):
    general = chat.channel("general")
    await chat.tell("ana", "I live in Porto.", "location", "Porto", general)
    await chat.job("extract")
    await chat.command(
        "ana", "memory", f"correct {chat.number_of('ana', 'Porto')} I live in Ghent."
    )
    assert chat.texts("ana") == ["I live in Ghent."]
    assert not re.search("Porto|Ghent", await chat.prompt_for("ana", "Where do I live?", general))


async def test_a_bare_value_corrects_a_fact(chat):
    await chat.tell("ana", "I live in Porto.", "location", "Porto")
    await chat.job("extract")
    await chat.command("ana", "memory", f"correct {chat.number_of('ana', 'Porto')} Ghent")
    assert "My location: Ghent" in await chat.prompt_for("ana", "Where do I live?")


async def test_sharing_opens_one_fact_to_channels_but_not_to_outsiders(chat):
    text = "I am vegan, and I am quitting soon."
    await chat.tell("ana", text, "diet", "vegan", sentence="I am vegan.")
    await chat.job("extract")
    number, question = chat.number_of("ana", "vegan"), "Am I vegan?"
    general, partners = chat.channel("general"), chat.channel("partners", "shared")
    await chat.command("ana", "memory", f"share #{number}")
    prompt = await chat.prompt_for("ana", question, general)
    assert "I am vegan." in prompt
    assert "quitting" not in prompt
    assert "I am vegan" not in await chat.prompt_for("ana", question, partners)
    await chat.command("ana", "memory", f"unshare {number}")
    assert "I am vegan" not in await chat.prompt_for("ana", question, general)


async def test_while_paused_nothing_is_learned_or_recalled(chat):
    await chat.say("ana", "I keep bees.")
    await chat.command("ana", "memory", "pause")
    await chat.say("ana", "I play the oboe.")
    assert "did not keep" in (await chat.command("ana", "remember", "I knit.")).text
    assert "bees" not in await chat.prompt_for("ana", "What are my hobbies?")
    await chat.command("ana", "memory", "resume")
    assert chat.texts("ana") == ["I keep bees."]
    assert "bees" in await chat.prompt_for("ana", "What are my hobbies?")


async def test_words_that_begin_like_a_command_are_searched_for(chat):
    await chat.say("ana", "I play the oboe.")
    await chat.say("ana", "I am off on Fridays.")
    for words in ("off on Fridays", "search Fridays", "on Fridays"):
        found = (await chat.command("ana", "memory", words)).text
        assert ("Fridays" in found, "oboe" in found) == (True, False), words
    assert "Paused" in (await chat.command("ana", "memory", "off")).text


async def test_the_export_holds_their_data_and_nobody_elses(chat):
    await chat.say("ana", "I keep bees.")
    await chat.say("bo", "I grow leeks.")
    await chat.command("ana", "remind", "tomorrow at 9 call the vet")
    await chat.command("ana", "memory", "export")
    file = chat.posts[-1].versions[-1].file
    data = json.loads(file.data)
    assert (data["memories"][0]["text"], data["turns"][0]["answer"]) == ("I keep bees.", "Hello.")
    assert "vet" in data["reminders"][0]["text"]
    assert b"leeks" not in file.data


async def test_bad_arguments_get_a_clear_answer(chat):
    await chat.say("bo", "I grow leeks.")
    for name, argument, answer in [
        ("memory", "pin", "number after"),
        ("memory", "pin 99999999999999999999", "number after"),
        ("memory", "share 1", "You have no memory #1"),
        ("memory", "correct 1 I grow kale.", "You have no memory #1"),
        ("remember", "", "Say what"),
        ("remember", "x" * 2001, "2,000 characters"),
        ("forget", "", "Say what"),
        ("link", "confirm", "No link is waiting"),
        ("unlink", "", "not linked"),
    ]:
        assert answer in (await chat.command("ana", name, argument)).text


async def code_of(chat, user_id):
    return re.search(r"`(\w{4}-\w{4})`", (await chat.command(user_id, "link")).text)[1]


async def test_linking_takes_both_accounts_and_unlinking_leaves_each_its_own(chat, discord):
    await chat.tell("ana", "I keep bees.", "hobby", "bees")
    await chat.tell("ana", "I live in Porto.", "location", "Porto", only_one=True)
    question = await discord.command("anna", "link", (await code_of(chat, "ana")).lower())
    assert "**ana** on Slack" in question.text
    assert "**anna** on Discord" in chat.posts[-1].text
    await discord.press("anna", question, "Link them")
    assert "bees" not in await discord.prompt_for("anna", "What are my hobbies?")
    assert "Linked with" in (await chat.command("ana", "link", "confirm")).text
    assert "bees" in await discord.prompt_for("anna", "What are my hobbies?")

    await discord.tell("anna", "I live in Ghent.", "location", "Ghent", only_one=True)
    await chat.job("extract")
    assert "Porto" not in await chat.prompt_for("ana", "Where do I live?")
    await discord.command("anna", "unlink")
    assert "bees" not in await discord.prompt_for("anna", "What are my hobbies?")
    prompt = await chat.prompt_for("ana", "Where do I live?")
    assert ("Porto" in prompt, "Ghent" in prompt) == (True, False)


async def test_a_code_works_once_for_ten_minutes_and_guesses_are_limited(chat, discord, clock):
    code = await code_of(chat, "ana")
    assert "other platform" in (await chat.command("bo", "link", code)).text
    await discord.command("anna", "link", code)
    assert "wrong, used or expired" in (await discord.command("eve", "link", code)).text
    code = await code_of(chat, "ana")
    clock.advance(minutes=11)
    for _ in range(4):
        assert "wrong, used or expired" in (await discord.command("eve", "link", code)).text
    assert "Too many" in (await discord.command("eve", "link", await code_of(chat, "ana"))).text


async def test_admin_rights_do_not_follow_a_link(make_services, model):
    async with Assistant(make_services(access={"admins": ["slack:ana"]})).running() as assistant:
        slack, discord = (LearningChat(assistant, model, name) for name in ("slack", "discord"))
        await discord.command("anna", "link", await code_of(slack, "ana"))
        await discord.command("anna", "link", "confirm")
        assert "Linked with" in (await slack.command("ana", "link", "confirm")).text
        assert "Only admins" in (await discord.command("anna", "admin")).text


async def test_api_users_cannot_link(chat):
    message = Message.direct(f"/link {await code_of(chat, 'ana')}", "ana", "api")
    assert "Only Discord and Slack" in (await chat.assistant.ask(message)).response


async def set_up_a_leaver(chat):
    await chat.say("bo", "hi")
    await chat.say("ana", "I keep bees.")
    await chat.command("ana", "remind", "tomorrow at 9 see the doctor")
    await chat.command("ana", "remind", "here every day at 9 stand-up", chat.channel("general"))
    await chat.assistant.person_left("slack", "ana", "T1")


async def test_a_colleague_takes_over_channel_schedules_and_nothing_private(chat, clock):
    await set_up_a_leaver(chat)
    moved = await transfer(chat.services, "slack:ana", "slack:bo", False, "operator")
    assert moved == {"reminders": 1, "documents": 0, "memories": 0}
    await erase_everything(chat.services, "slack:ana")
    clock.advance(days=1)
    fired = await until(lambda: [p for p in chat.posts if "Reminder: stand-up" in p.text])
    assert (fired[0].address.place.channel, fired[0].address.user_id) == ("general", "bo")


async def test_a_new_account_of_the_same_person_takes_everything(chat):
    await set_up_a_leaver(chat)
    with pytest.raises(CorvidError, match="has not met slack:nobody"):
        await transfer(chat.services, "slack:ana", "slack:nobody", True, "operator")
    await transfer(chat.services, "slack:ana", "slack:bo", True, "operator")
    await erase_everything(chat.services, "slack:ana")
    assert len(chat.services.db.run(reminders.of_owners, ["slack:bo"])) == 2
    assert "bees" in await chat.prompt_for("bo", "What are my hobbies?")
