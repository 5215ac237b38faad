"""What Corvid answers on Discord, and what the model is told."""

import pytest
from sqlmodel import select

from core.store.turns import TurnRecord
from tests.servers.discord import File
from tests.servers.llm import prompt_text


def last_prompt(model):
    return prompt_text(model.chat_requests[-1])


async def answer_to(discord, post):
    def finished():
        posts = discord.replies(post.channel)
        return [reply for reply in posts if reply.reply_to is post and "Why?" in reply.buttons]

    return (await discord.until(finished))[0]


async def assert_ignored(discord, ada, *posts):
    """A conversation is answered in order, so a later answer proves that these got none."""
    await answer_to(discord, discord.mention(ada, posts[0].channel, "hi"))
    assert not [r for r in discord.replies(posts[0].channel) if r.reply_to in posts]


async def test_a_dm_gets_a_reply_and_a_stored_trace(discord, bot, model, ada):
    model.queue("Hello, Ada.")
    reply = await answer_to(discord, discord.say_in_dm(ada, "hi"))

    assert reply.text.splitlines()[0] == "Hello, Ada."
    assert list(reply.buttons) == ["👍", "👎", "Why?"]
    [turn] = bot.db.run(lambda session: session.exec(select(TurnRecord)).all())
    assert turn.identity == f"discord:{ada.id}"
    assert discord.refused == []


async def test_mentions_reach_the_model_as_names(discord, bot, model, ada, bob):
    role = discord.add_role("Staff")
    text = f"is {bob.mention} in {role.mention} or <#{discord.general.id}>?"
    await answer_to(discord, discord.mention(ada, discord.general, text))
    assert "is @Bob in @Staff or #general?" in last_prompt(model)
    assert discord.bot.id not in last_prompt(model)


async def test_a_mention_of_the_bots_role_is_a_call(discord, bot, model, ada):
    role = discord.guild.members[discord.bot][0]
    await answer_to(discord, discord.say(ada, discord.general, f"{role.mention} good morning"))
    assert "@Corvid" not in last_prompt(model)


async def test_a_reply_to_corvid_needs_no_mention(discord, bot, model, ada, bob):
    model.queue("Lisbon is lovely in May.")
    first = await answer_to(discord, discord.mention(ada, discord.general, "hi"))
    await answer_to(discord, discord.say(bob, discord.general, "Really?", reply_to=first))
    assert "Lisbon is lovely in May." in last_prompt(model)


async def test_chatter_bots_and_system_messages_are_left_alone(discord, bot, ada, bob):
    await assert_ignored(
        discord,
        ada,
        discord.say(ada, discord.general, f"{bob.mention} lunch?"),
        discord.say(ada, discord.general, "@everyone lunch!"),
        discord.mention(discord.add_user("Echo", bot=True), discord.general, "hi"),
        discord.mention(ada, discord.general, "pinned a message", type=6),
    )


@pytest.mark.parametrize("in_embed", [False, True])
async def test_the_prompt_holds_an_alert_at_the_threads_root_once(
    discord, bot, model, ada, in_embed
):
    alert = "The backup failed with code 17."
    alerts = discord.add_user("Alerts", bot=True)
    embeds = [{"type": "rich", "description": alert}] if in_embed else []
    root = discord.say(alerts, discord.general, "" if in_embed else alert, embeds=embeds)
    thread = discord.add_thread(root)

    for question in ("which code?", "are you sure?"):
        await answer_to(discord, discord.mention(ada, thread, question))
        assert last_prompt(model).count(alert) == 1


async def test_it_follows_up_in_a_thread_without_butting_in(discord, bot, ada, bob):
    thread = discord.add_thread(discord.say(ada, discord.general, "Plans"))
    await answer_to(discord, discord.mention(ada, thread, "hi"))
    await answer_to(discord, discord.say(ada, thread, "thanks, and good night"))
    aside = discord.say(ada, thread, f"{bob.mention} what do you think?")
    await assert_ignored(discord, ada, aside, discord.say(bob, thread, "Fine.", reply_to=aside))


async def test_it_can_answer_in_a_thread_of_its_own(discord, start, ada):
    await start({"threads": True})
    discord.say(ada, discord.general, "no thread for this")
    question = discord.mention(ada, discord.general, "good morning")
    thread = await discord.until(lambda: discord.channels.get(question.id))
    await discord.answer(thread)
    await answer_to(discord, discord.say(ada, thread, "thanks"))
    assert [c.name for c in discord.channels.values() if c.parent] == ["good morning"]


async def test_with_no_permission_for_threads_it_answers_in_the_channel(
    discord, start, ada, caplog
):
    discord.deny(discord.general, discord.bot, "create_public_threads")
    await start({"threads": True})
    await answer_to(discord, discord.mention(ada, discord.general, "hi"))
    assert "lacks Create Public Threads in #general" in caplog.text


async def test_a_forum_post_is_answered_until_it_is_solved(discord, start, model, ada):
    forum = discord.add_channel("help", forum_tags=["billing", "Unsolved", "✅ Solved"])
    await start(places={forum.id: {"help_desk": True}})
    post = discord.add_forum_post(ada, forum, "Charged twice", "Any idea?", ["billing", "Unsolved"])
    await answer_to(discord, post)
    assert "Charged twice\nTags: billing, Unsolved\n\nAny idea?" in last_prompt(model)
    assert last_prompt(model).count("Charged twice") == 1

    await answer_to(discord, discord.say(ada, post.channel, "It was in May."))
    discord.set_tags(post.channel, "✅ Solved")
    await assert_ignored(discord, ada, discord.say(ada, post.channel, "That did it."))


async def test_an_attachment_is_read_also_from_the_message_replied_to(
    discord, bot, model, ada, bob
):
    def notes(word):
        return [File("notes.txt", f"The password is {word}.".encode(), "text/plain; charset=utf-8")]

    await answer_to(discord, discord.say_in_dm(ada, "Summarise this.", files=notes("heron")))
    assert "The password is heron." in last_prompt(model)
    shared = discord.say(bob, discord.general, "", files=notes("egret"))
    await answer_to(discord, discord.mention(ada, discord.general, "Sum it up.", reply_to=shared))
    assert "The password is egret." in last_prompt(model)


async def test_a_voice_message_is_transcribed(discord, bot, model, ada):
    voice = File("voice-message.ogg", b"OggS sound", "audio/ogg", voice=True)
    await answer_to(discord, discord.say_in_dm(ada, "", files=[voice]))
    assert model.uploads[0][1] == b"OggS sound"
    assert model.transcript in last_prompt(model)


async def test_a_forwarded_message_is_read(discord, bot, model, ada, bob):
    original = discord.say(bob, discord.general, "The office closes at three.")
    await answer_to(discord, discord.say_in_dm(ada, "", forwarded=original))
    assert "Forwarded message:\nThe office closes at three." in last_prompt(model)
