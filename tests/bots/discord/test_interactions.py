"""Slash commands and buttons."""

import pytest

from core.plugin.feature import Feature
from core.store.work import Work
from core.types.messages import Address, Place
from core.types.outlet import Button
from core.types.outlet import Reply as Shown
from tests.servers.discord import File
from tests.servers.llm import Reply, prompt_text
from tests.stored import rows
from tests.waiting import until


async def reply_to(discord, interaction, containing=""):
    found = await discord.until(lambda: [r for r in interaction.replies if containing in r.text])
    return found[-1]


def placeholders(channel):
    return [post for post in channel.posts if post.loading]


async def test_every_command_of_the_core_is_registered(discord, bot, make_assistant):
    assert set(discord.commands) == set(make_assistant().commands)
    options = {o["name"]: o["required"] for o in discord.commands["ask"]["options"]}
    assert options.keys() >= {"question", "private"}
    assert not options["private"]


async def test_ask_is_acknowledged_before_a_slow_model_answers(discord, bot, model, ada):
    model.queue(Reply("At last.", delay=3.5))
    asked = discord.slash(ada, discord.general, "ask", question="hi")
    await discord.until(lambda: asked.acknowledged)
    assert asked.replies == []

    await discord.answer(discord.general, "At last.")
    assert [(post.text, post.ephemeral) for post in discord.general.posts] == [("At last.", False)]
    assert discord.refused == []


async def test_every_part_of_a_private_answer_is_for_the_asker_alone(discord, bot, model, ada, bob):
    model.queue("word " * 700)
    discord.slash(ada, discord.general, "ask", question="hi", private=True)
    await discord.answer(discord.general, seen_by=ada)
    assert len(discord.replies(discord.general, seen_by=ada)) > 1
    assert discord.replies(discord.general, seen_by=bob) == []


async def test_commands_work_where_the_bot_cannot_read_or_write(discord, bot, ada):
    hidden = discord.add_channel("hidden", only=[ada])
    discord.slash(ada, hidden, "ask", question="hi")
    assert not (await discord.answer(hidden)).ephemeral
    assert (await reply_to(discord, discord.slash(ada, hidden, "help"), "ask")).ephemeral


async def test_no_command_leaves_its_placeholder_behind(discord, bot, ada):
    for name, command in discord.commands.items():
        required = {o["name"]: "hi" for o in command["options"] if o["required"]}
        await reply_to(discord, discord.slash(ada, discord.dm(ada), name, **required))
    assert placeholders(discord.dm(ada)) == []


@pytest.mark.parametrize("private", [True, False])
async def test_with_an_expired_token_the_answer_keeps_its_audience(
    discord, bot, model, ada, private
):
    def expire(_):
        asked.expired = True
        return "Late."

    model.queue(expire)
    asked = discord.slash(ada, discord.general, "ask", question="hi", private=private)
    await discord.answer(discord.dm(ada) if private else discord.general, "Late.")
    assert discord.replies(discord.general if private else discord.dm(ada)) == []


async def test_a_command_that_was_acknowledged_too_late_is_answered_by_dm(discord, bot, ada):
    discord.fail("POST /interactions/", 404, 10062)
    discord.slash(ada, discord.general, "help")
    assert await discord.until(lambda: discord.replies(discord.dm(ada)))
    assert discord.general.posts == []


async def test_a_command_takes_a_file(discord, bot, model, ada):
    file = File("notes.txt", b"The password is heron.", "text/plain")
    discord.slash(ada, discord.general, "ask", question="Sum it up.", file=file)
    await discord.answer(discord.general)
    assert "The password is heron." in prompt_text(model.chat_requests[-1])


async def test_buttons_work_after_a_restart_and_know_who_pressed(discord, running, model, ada, bob):
    async with running():
        discord.mention(ada, discord.general, "hi")
        answer = await discord.answer(discord.general)

    async with running():
        own = await reply_to(discord, discord.press(ada, answer, "Why?"))
        other = await reply_to(discord, discord.press(bob, answer, "Why?"))

    assert own.ephemeral and other.ephemeral
    assert own.text != other.text
    assert discord.replies(discord.general) == [answer]
    assert placeholders(discord.general) == []


async def test_ask_a_human_pings_the_staff_role_once(discord, start, ada):
    staff = discord.add_role("Staff")
    await start(places={discord.general.id: {"staff_role": staff.id}})
    discord.mention(ada, discord.general, "hi")
    offer = await reply_to(discord, discord.press(ada, await discord.answer(discord.general), "👎"))
    for _ in range(2):
        await reply_to(discord, discord.press(ada, offer, "Ask a human"))

    assert discord.pings == [staff]
    assert discord.replies(discord.general)[-1].text.startswith(staff.mention)


async def test_an_admin_by_role_can_block_the_person_they_mention(discord, start, bob):
    admins = discord.add_role("Admins")
    ada = discord.add_user("Ada", admins)
    await start(access={"admin_roles": [admins.id]})
    await discord.until(lambda: discord.ready)
    blocking = discord.slash(ada, discord.general, "admin", text=f"block {bob.mention}")
    await reply_to(discord, blocking, "blocked")
    await reply_to(discord, discord.slash(bob, discord.general, "ask", question="hi"), "blocked")


async def test_a_reminder_arrives_by_dm_long_after_its_command(discord, bot, clock, ada):
    asked = discord.slash(ada, discord.general, "remind", text="in 2 hours to water the plants")
    await reply_to(discord, asked, "water the plants")
    asked.expired = True
    clock.advance(hours=2, seconds=1)
    bot.work.wake()

    [reminder] = await discord.until(lambda: discord.replies(discord.dm(ada)))
    assert "water the plants" in reminder.text
    assert discord.replies(discord.general) == []


async def test_a_private_answer_cut_off_by_a_crash_is_not_repeated(discord, running, ada):
    stall = discord.stall("PATCH /webhooks/")
    async with running():
        await discord.until(lambda: discord.ready)
        asked = discord.slash(ada, discord.general, "ask", question="hi", private=True)
        await discord.until(stall.hit.is_set)

    async with running():
        discord.say_in_dm(ada, "thanks")  # the same conversation, so it comes after
        await discord.answer(discord.dm(ada))
        await discord.answer(discord.general, seen_by=ada)
    assert len(asked.replies) == 1


async def test_a_buttons_reply_cut_off_by_a_crash_is_not_repeated(discord, running, ada):
    stall = discord.stall("PATCH /webhooks/")
    async with running():
        discord.mention(ada, discord.general, "hi")
        pressed = discord.press(ada, await discord.answer(discord.general), "Why?")
        await discord.until(stall.hit.is_set)

    async with running() as services:
        await until(lambda: rows(services, Work, Work.kind == "command", Work.status == "done"))
    assert [reply.ephemeral for reply in pressed.replies] == [True]


async def test_a_press_with_nothing_to_say_leaves_no_placeholder(discord, bot, ada):
    async def nothing(_):
        return None

    bot.features.append(Feature(actions={"nothing": nothing}))
    dm = Address(place=Place(platform="discord"), user_id=ada.id)
    await bot.delivery.send(dm, Shown("Well?", buttons=(Button("Fine", "nothing"),)), "key")
    await reply_to(discord, discord.press(ada, discord.dm(ada).posts[0], "Fine"), "Noted.")
    assert placeholders(discord.dm(ada)) == []


async def test_an_interactions_token_stays_out_of_the_log(discord, bot, ada, caplog):
    discord.rate_limit("PATCH /webhooks/", retry_after=0.05)
    asked = discord.slash(ada, discord.general, "help")
    await reply_to(discord, asked)
    assert "rate limited" in caplog.text
    assert asked.token not in caplog.text
