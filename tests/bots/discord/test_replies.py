"""How answers arrive: a model's stream, through the core and discord.py, to the stand-in."""

import json
import re

import pytest

from tests.servers.discord import EDIT, SEND
from tests.servers.llm import Reply

CODE = "\n".join(f"total_{number:03} = add(total, {number:03})" for number in range(160))


@pytest.fixture
def answer_with(discord, bot, model, ada):
    """Have the model write this, and return the messages that the channel ends up with."""

    async def ask(reply):
        model.fallback = reply
        discord.mention(ada, discord.general, "Say your piece.")
        await discord.answer(discord.general)
        return discord.replies(discord.general)

    return ask


@pytest.mark.parametrize("opening", ["```python", "```" + "x" * 1987], ids=["plain", "long fence"])
async def test_a_long_code_block_is_split_with_its_fences_closed(discord, answer_with, opening):
    assert len(CODE) > 4400
    posts = await answer_with(f"{opening}\n{CODE}\n```")

    assert all(post.text.count("```") % 2 == 0 for post in posts)
    assert re.findall(r"total_\d+ = .*", "\n".join(post.text for post in posts)) == CODE.split("\n")
    assert discord.refused == []


async def test_a_table_is_aligned_and_one_inside_a_fence_is_untouched(answer_with):
    table = "| Plan | Price |\n|---|---|\n| Free | 0 |\n| Team | 12 |\n| Enterprise | 99 |"
    [post] = await answer_with(f"{table}\n\n```\n{table}\n```")

    shown, fenced = post.text.split(table)
    assert fenced.startswith("\n```")
    rows = {"Plan": "Price", "Free": "0", "Team": "12", "Enterprise": "99"}
    lines = {name: next(line for line in shown.split("\n") if name in line) for name in rows}
    assert len({lines[name].index(price) for name, price in rows.items()}) == 1
    assert shown.startswith("```")


async def test_an_answer_that_is_whole_in_its_first_chunk_makes_one_message(discord, answer_with):
    [post] = await answer_with(Reply("Ready.", chunks=["Ready."], chunk_delay=1.5))
    assert post.text == "Ready."
    assert len([call for call in discord.calls if re.match(SEND, call.line)]) == 1


async def test_an_event_that_comes_twice_gets_one_answer(discord, bot, model, ada):
    model.queue("First.", "Second.")
    post = discord.mention(ada, discord.general, "hi")
    discord.send_post("MESSAGE_CREATE", post)
    await discord.answer(discord.general, "First.")  # or the next message could join this turn
    last = discord.mention(ada, discord.general, "thanks")
    await discord.answer(discord.general, "Second.")
    assert [reply.reply_to for reply in discord.replies(discord.general)] == [post, last]


async def test_four_parts_arrive_once_and_in_order_across_a_429(discord, answer_with):
    limit = discord.rate_limit(SEND, retry_after=0.8, skip=1)
    paragraphs = [f"Part{number} " + "word " * 280 + "end" for number in range(4)]
    posts = await answer_with(Reply("\n\n".join(paragraphs), chunks=["\n\n".join(paragraphs)]))
    assert limit.hit.is_set()
    assert [post.text for post in posts] == paragraphs


@pytest.mark.parametrize("route", [SEND, EDIT], ids=["send", "edit"])
async def test_an_outage_delays_the_answer_and_does_not_double_it(discord, answer_with, route):
    outage = discord.fail(route, 503)
    [post] = await answer_with(Reply("One two.", chunk_delay=1.3))
    assert outage.hit.is_set()
    assert post.text == "One two."


async def test_the_answer_streams_in_place_and_pings_nobody(discord, answer_with, bob):
    role = discord.add_role("Staff")
    text = f"Hello @everyone, @here, {role.mention} and {bob.mention} today."
    [post] = await answer_with(Reply(text, chunk_delay=0.5))

    assert len(post.versions) > 1
    assert discord.pings == []
    writes = [call for call in discord.calls if re.match(f"{SEND}|{EDIT}", call.line)]
    assert all(call.body["allowed_mentions"] == {"parse": []} for call in writes)


async def test_a_very_long_answer_comes_with_a_file(discord, answer_with):
    text = "\n\n".join(f"Paragraph {number}. " + "word " * 100 for number in range(60)).strip()
    await answer_with(Reply(text, chunks=[text]))

    def files():
        return [file for post in discord.replies(discord.general) for file in post.files]

    [file] = await discord.until(files)
    assert file.data.decode().strip() == text
    assert len(discord.replies(discord.general)) <= 3


async def test_a_post_cut_off_by_a_crash_is_not_repeated(discord, running, model, ada):
    model.fallback = "Ready."
    stall = discord.stall(SEND)
    async with running():
        discord.mention(ada, discord.general, "hi")
        await discord.until(stall.hit.is_set)
    discord.nonces.clear()

    async with running():
        model.fallback = lambda body: "Next." if "thanks" in json.dumps(body) else "Ready."
        discord.mention(ada, discord.general, "thanks")
        await discord.answer(discord.general, "Next.")
    assert [post.text for post in discord.replies(discord.general)] == ["Ready.", "Next."]
