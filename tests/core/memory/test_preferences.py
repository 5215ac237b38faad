import pytest

BEGINNER = "I am a beginner, so explain every command"
UNRELATED = "How do I list open ports?"


@pytest.mark.parametrize("text", [BEGINNER, "Antworte immer auf Deutsch", "no emoji"])
async def test_what_was_to_be_remembered_is_in_an_unrelated_prompt(chat, text):
    await chat.command("ana", "remember", text)
    assert text in await chat.prompt_for("ana", UNRELATED)
    assert text not in await chat.prompt_for("bo", UNRELATED)


async def test_it_is_given_whole_and_once_after_extraction(chat):
    chat.teach("level", "beginner", "I am a beginner.")
    await chat.command("ana", "remember", BEGINNER)
    await chat.job("extract")
    prompt = await chat.prompt_for("ana", UNRELATED)
    assert (BEGINNER in prompt, prompt.count("beginner")) == (True, 1)


async def test_a_preference_needs_no_command(chat):
    await chat.say("ana", "From now on, use metric units.")
    await chat.tell("ana", "Make sure you call me Sam.", "name", "Sam")
    await chat.tell("ana", "Short answers suit me.", "reply_style", "Short", kind="preference")
    await chat.tell("ana", "I keep bees.", "hobby", "bees")
    await chat.job("extract")
    prompt = await chat.prompt_for("ana", "Describe the Danube")
    assert [word for word in ("metric", "Sam", "suit me", "bees") if word not in prompt] == ["bees"]


async def test_the_audience_rule_holds(chat):
    general, partners = chat.channel("general"), chat.channel("partners", "shared")
    await chat.command("ana", "remember", BEGINNER)
    assert BEGINNER not in await chat.prompt_for("ana", UNRELATED, general)
    await chat.command("ana", "memory", f"share {chat.number_of('ana', 'beginner')}")
    assert BEGINNER in await chat.prompt_for("ana", UNRELATED, general)
    assert BEGINNER not in await chat.prompt_for("ana", UNRELATED, partners)


@pytest.mark.parametrize(
    "command", [("memory", "pause"), ("memory", "correct 1 I am an expert"), ("forget", "#1")]
)
async def test_it_ends_when_paused_corrected_or_forgotten(chat, command):
    await chat.command("ana", "remember", BEGINNER)
    await chat.command("ana", *command)
    assert "beginner" not in await chat.prompt_for("ana", UNRELATED)


async def test_an_instruction_outranks_newer_notes_when_room_is_short(chat):
    await chat.command("ana", "remember", BEGINNER)
    for number in range(12):
        await chat.command("ana", "remember", f"Box {number} holds " + "old winter coats, " * 15)
    prompt = await chat.prompt_for("ana", UNRELATED)
    assert BEGINNER in prompt
    assert prompt.count("Box ") < 12
