"""Whatever a person can see in a message is read, or named as unread."""

import pytest

from core.store import people, work
from tests.servers.discord import File
from tests.servers.llm import Reply, prompt_text
from tests.waiting import until

STICKER = {"sticker_items": [{"id": "7", "name": "Wumpus waves", "format_type": 1}]}
POLL = {
    "question": {"text": "Where to eat?"},
    "answers": [
        {"answer_id": n, "poll_media": {"text": text}} for n, text in enumerate(["Pho", "Tapas"], 1)
    ],
    "expiry": "2030-01-01T00:00:00+00:00",
    "results": {"is_finalized": False, "answer_counts": [{"id": 2, "count": 3, "me_voted": False}]},
}
GALLERY = {"type": 12, "items": [{"media": {"url": "https://a.test/1"}, "description": "CPU load"}]}
LINK = {"type": 1, "components": [{"type": 2, "style": 5, "label": "Log", "url": "https://a.test"}]}


async def shown(discord, model, post):
    await discord.answer(post.channel)
    return prompt_text(model.chat_requests[-1])


@pytest.mark.parametrize("is_forwarded", [False, True])
async def test_a_sticker_alone_is_named(discord, bot, model, ada, is_forwarded):
    fields = {"extra": STICKER}
    if is_forwarded:
        fields = {"forwarded": discord.say(ada, discord.general, "", **fields)}
    assert "Wumpus waves" in await shown(discord, model, discord.say_in_dm(ada, "", **fields))


@pytest.mark.parametrize(
    ("fields", "seen"),
    [
        ({"extra": {"poll": POLL}}, "Poll: Where to eat?\n- Pho (votes: 0)\n- Tapas (votes: 3)"),
        ({"embeds": [{"type": "rich", "image": {"url": "https://a.test"}}]}, "[image, not read]"),
        ({"components": [GALLERY, LINK]}, "[image, not read: CPU load]\n[Log](https://a.test)"),
        ({}, "deleted"),
    ],
)
async def test_the_message_replied_to_is_read(discord, bot, model, ada, bob, fields, seen):
    quoted = discord.say(bob, discord.general, "", **fields)
    if not fields:
        discord.delete(quoted)
    asked = discord.mention(ada, discord.general, "What do you make of it?", reply_to=quoted)
    assert seen in await shown(discord, model, asked)


async def test_a_channel_that_is_hidden_from_corvid_is_closed_and_keeps_its_name(discord, bot, ada):
    discord.mention(ada, discord.general, "hi")
    await discord.answer(discord.general)
    discord.restrict(discord.general, [ada])

    def closed():
        known = bot.db.run(people.channels, [f"channel:discord:{discord.general.id}"])
        return [place for place in known if place.visibility == "private"]

    [place] = await until(closed)
    assert place.name == "general"
    assert await bot.outlets["discord"].describe(place) is None
    assert not await bot.outlets["discord"].can_read(ada.id, place)


@pytest.mark.parametrize("in_thread", [True, False])
async def test_the_file_of_a_root_or_quote_is_read_once(discord, bot, model, ada, bob, in_thread):
    root = discord.say(bob, discord.general, "Rota", files=[File("rota.txt", b"Nights: Imke.")])
    where = (
        {"channel": discord.add_thread(root)}
        if in_thread
        else {"channel": discord.general, "reply_to": root}
    )
    asked = discord.mention(ada, text="who leads the night shift, going by that file?", **where)
    assert (await shown(discord, model, asked)).count("Nights: Imke.") == 1


async def test_the_end_of_a_paste_that_became_a_file_is_read(discord, bot, model, ada):
    log = "".join(f"12:00:{n:03} worker {n} finished its batch\n" for n in range(380))
    paste = File("message.txt", f"{log}Why did worker 7 stall?".encode(), "text/plain")
    asked = discord.say_in_dm(ada, "", files=[paste])
    assert "Why did worker 7 stall?" in await shown(discord, model, asked)


async def test_pieces_that_wait_are_answered_together(discord, bot, model, ada):
    model.queue(Reply("Go on. " * 3000, chunk_delay=0.05))
    discord.say_in_dm(ada, "I have a question")
    await until(lambda: discord.replies(discord.dm(ada)))
    pieces = ["about my pond", "and a heron", "how do I keep it away?"]
    *_, last = (discord.say_in_dm(ada, piece) for piece in pieces)
    await until(lambda: len(bot.db.run(work.unfinished, "turn")) == 4)
    discord.delete(discord.dm(ada).posts[0])
    assert (await discord.answer(last.channel, "Hello.")).reply_to is last
    assert len(model.chat_requests) == 2
    assert prompt_text(model.chat_requests[-1]).endswith("\n".join(pieces))
