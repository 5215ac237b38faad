import pytest

from core.app.assistant import Assistant
from core.store import reminders
from tests.chat import Chat
from tests.waiting import until


@pytest.fixture
async def chat(make_services):
    services = make_services(access={"admins": ["slack:boss"]})
    async with Assistant(services).running() as assistant:
        yield Chat(assistant)


def stored(chat, user):
    return chat.services.db.run(reminders.of_owners, [f"slack:{user}"])


@pytest.mark.parametrize(
    "often", ["every minute", "every 59 minutes", "daily at 9:00 and 9:05", "daily at 23:50, 00:10"]
)
async def test_only_admins_repeat_in_a_channel_more_than_hourly(chat, often):
    lounge = chat.channel("lounge")
    refusal = await chat.command("ana", "remind", f"here {often}: hi", lounge)
    assert ("once an hour" in refusal.text, stored(chat, "ana")) == (True, [])
    await chat.command("ana", "remind", f"{often}: hi", lounge)
    await chat.command("boss", "remind", f"here {often}: hi", lounge)
    assert [len(stored(chat, user)) for user in ("ana", "boss")] == [1, 1]


@pytest.mark.parametrize(("when", "allowed"), [("every hour", 3), ("in 5 minutes", 5)])
async def test_a_member_has_few_in_a_channel_and_its_threads(chat, when, allowed):
    lounge = chat.channel("lounge")
    for number in range(8):
        await chat.send("ana", f"!remind here {when} hi", chat.thread(lounge, f"t{number}"))
    await chat.settle()
    assert len(stored(chat, "ana")) == allowed
    await chat.command("ana", "remind", f"here {when} hi", chat.channel("kitchen"))
    assert len(stored(chat, "ana")) == allowed + 1


async def test_a_schedule_slows_to_hourly_once_its_creator_is_no_admin(chat, clock):
    await chat.command("boss", "remind", "here every minute hi", chat.channel("lounge"))
    [first] = stored(chat, "boss")
    chat.services.settings.access.admins = []
    clock.set(first.due_at)
    await until(lambda: stored(chat, "boss")[0].due_at != first.due_at)
    assert (stored(chat, "boss")[0].due_at - first.due_at).total_seconds() == 3600
