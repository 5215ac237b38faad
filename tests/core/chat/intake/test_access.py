import pytest

from core.store import people
from tests.servers.llm import prompt_text


@pytest.mark.parametrize(
    ("access", "person", "is_answered"),
    [
        ({}, {}, True),
        ({}, {"standing": "guest"}, False),
        ({}, {"standing": "outsider"}, False),
        ({"allow_guests": True}, {"standing": "guest"}, True),
        ({"allow_guests": True}, {"standing": "outsider"}, False),
        ({"people": ["slack:ana"]}, {"standing": "guest"}, True),
        ({"people": ["bo"]}, {}, False),
        ({"roles": ["R1"]}, {}, False),
        ({"roles": ["R1"]}, {"roles": ("R1",)}, True),
        ({"roles": ["R1"], "admin_roles": ["R2"]}, {"roles": ("R2",)}, True),
        ({"servers": ["T2"]}, {}, False),
    ],
)
async def test_who_is_answered(start, model, access, person, is_answered):
    chat = await start(access=access)
    chat.person("ana", **person)
    reply = await chat.say("ana", "hi")
    assert (reply.text == "Hello.") is is_answered
    assert bool(model.requests) is is_answered


async def test_silent_outside_its_channels(start):
    chat = await start(access={"channels": ["bots"]})
    assert await chat.say("ana", "hi", chat.channel("general")) is None
    assert "not set up" in (await chat.command("ana", "ask", "hi", chat.channel("general"))).text
    assert (await chat.say("ana", "hi", chat.thread(chat.channel("bots")))).text == "Hello."


async def test_flood_gets_one_refusal_that_says_when_it_lifts(start, clock):
    chat = await start(limits={"messages_per_minute": 2})
    clock.set(clock.now().replace(second=0))
    for _ in range(5):
        await chat.send("ana", "hi")
    await chat.settle()
    (refusal,) = [post.text for post in chat.posts if not post.buttons]
    assert "2 messages a minute. Try again in" in refusal
    assert (await chat.say("bo", "hi")).text == "Hello."
    clock.advance(seconds=61)
    assert (await chat.say("ana", "hi")).text == "Hello."


async def test_daily_budget_lifts_at_midnight_and_spares_admins(start, clock):
    chat = await start(limits={"daily_tokens_per_person": 50}, access={"admins": ["boss"]})
    chat.person("ana", timezone="Asia/Tokyo")
    for user in ("ana", "boss"):
        await chat.say(user, "hi")
    assert "renew at 09:00 (Asia/Tokyo)" in (await chat.say("ana", "hi")).text
    assert (await chat.say("boss", "hi")).text == "Hello."
    clock.advance(days=1)
    assert (await chat.say("ana", "hi")).text == "Hello."


async def test_overlong_message_is_refused_with_the_limit(chat, model):
    assert "20,000" in (await chat.say("ana", "x" * 20_001)).text
    assert not model.requests


async def test_leaving_ends_access_and_admin_rights_through_a_link(start):
    chat = await start(access={"admins": ["slack:old", "slack:new"]})
    for user in ("old", "new"):
        await chat.say(user, "hi")
    chat.services.db.run(people.change, ["slack:new"], {"person": "slack:old"})
    await chat.assistant.person_left("slack", "old", "T1")
    general = chat.channel("general")
    assert "has left" in (await chat.say("new", "hi")).text
    assert "has left" in (await chat.command("new", "admin", "pause", general)).text
    await chat.assistant.person_joined("slack", "old")
    assert (await chat.say("new", "hi")).text == "Hello."


async def test_admin_pauses_blocks_and_instructs_with_no_restart(start, model):
    chat = await start(access={"admin_roles": ["R1"]})
    chat.person("boss", roles=("R1",))
    general, other = chat.channel("general"), chat.channel("other")
    assert "Only admins" in (await chat.command("ana", "admin", "pause", general)).text

    await chat.command("boss", "admin", "pause", general)
    assert await chat.say("ana", "hi", chat.thread(general)) is None
    assert await chat.say("ana", "hi", other)
    await chat.command("boss", "admin", "resume", general)

    await chat.command("boss", "admin", "server instructions Answer in Latin.", general)
    await chat.command("boss", "admin", "instructions Answer in verse.", general)
    await chat.say("ana", "hi", general)
    assert "Answer in Latin.\nAnswer in verse." in prompt_text(model.chat_requests[-1])
    await chat.say("ana", "hi", other)
    assert "in Latin" in prompt_text(model.chat_requests[-1])

    await chat.command("boss", "admin", "block @ana", general)
    assert "blocked" in (await chat.say("ana", "hi")).text
    await chat.command("boss", "admin", "unblock ana", general)
    assert (await chat.say("ana", "hi")).text == "Hello."


async def test_a_named_admin_who_leaves_without_ever_speaking_is_out(start):
    chat = await start(access={"admins": ["slack:boss"]})
    await chat.assistant.person_left("slack", "boss", "T1")
    assert "has left" in (await chat.say("boss", "hi")).text
