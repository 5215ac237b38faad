import pytest

from core.store import work
from tests.waiting import until


@pytest.fixture
async def chat(start):
    chat = await start(access={"admins": ["slack:boss"]}, limits={"daily_tokens": 10**6})
    chat.told = lambda: [post.text for post in chat.posts if post.address.user_id == "boss"]
    return chat


async def run(chat, kind):
    work_id = await chat.services.work.enqueue(kind, {})
    await until(lambda: chat.services.db.run(work.get, work_id).status == "done")


async def test_part_that_stays_down_is_reported_once(chat, clock):
    health = chat.services.health
    health.report("discord", False, "The token was refused.")
    for minutes, expected in [(1, 0), (5, 1), (5, 1)]:
        clock.advance(minutes=minutes)
        await health.publish(chat.services.db)
        await run(chat, "alerts")
        assert len(chat.told()) == expected
    assert "The token was refused." in chat.told()[0]


async def test_low_quota_is_reported_once_and_not_to_an_admin_who_left(chat, clock):
    await chat.say("ana", "hi")
    chat.services.settings.limits.daily_tokens = 1
    for _ in range(2):
        await run(chat, "alerts")
    assert ["passages only" in text for text in chat.told()] == [True]
    chat.gone.add("boss")
    chat.services.settings.limits.daily_tokens = 10**6
    clock.advance(days=1)
    await chat.say("ana", "hi")
    chat.services.settings.limits.daily_tokens = 1
    await run(chat, "alerts")
    assert len(chat.told()) == 1


async def test_weekly_list_groups_open_channels_questions_by_topic(chat, model):
    model.fallback = "I don't know."
    general, secret = chat.channel("general"), chat.channel("secret", "private")
    for user, question, place in [
        ("ana", "How do I reset my password?", general),
        ("bo", "I forgot my password, how can I reset it?", general),
        ("cy", "Is there a dark theme?", general),
        ("di", "When is the merger?", secret),
        ("ed", "Am I getting a raise?", None),
    ]:
        await chat.say(user, question, place)
    await run(chat, "unanswered")
    title, passwords, theme = chat.told()[0].splitlines()[:-2]
    assert title == "**Unanswered this week: 3**"
    assert ("password" in passwords, "1 like it" in passwords, "dark theme" in theme) == (True,) * 3


async def test_weekly_list_waits_out_a_failing_platform(chat, model, clock):
    await chat.command("ana", "memory", "pause")
    model.fallback = "No lo sé."
    await chat.say("ana", "¿Hay un tema oscuro?", chat.channel("general"))
    chat.faults.append((ConnectionError(), False))
    work_id = await chat.services.work.enqueue("unanswered", {})
    await until(lambda: chat.services.db.run(work.get, work_id).due_at > clock.now())
    clock.advance(hours=1)
    assert "tema oscuro" in (await until(chat.told))[0]
