"""Nothing runs the work in these tests until the queue has filled."""

import pytest

from core.app.assistant import Assistant
from core.chat.intake import limits
from tests.chat import Chat


@pytest.fixture
def waiting(services, clock, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING_PER_PERSON", 3)
    monkeypatch.setattr(limits, "MAX_WAITING", 5)
    clock.set(clock.now().replace(second=0))
    return Chat(Assistant(services))


async def replies(chat, user):
    async with chat.assistant.running():
        await chat.settle()
    return [post.text for post in chat.posts if post.address.user_id == user]


@pytest.mark.parametrize("text", ["hi", "!usage"])
async def test_a_flood_is_cut_off_with_one_refusal_and_others_are_taken(waiting, text):
    for user in ["flooder"] * 20 + ["ana"]:
        await waiting.send(user, text)
    refused = ["earlier messages" in reply for reply in await replies(waiting, "flooder")]
    assert sorted(refused) == [False, False, False, True]
    assert ["Try again" in reply for reply in await replies(waiting, "ana")] == [False]


async def test_a_flood_of_commands_that_are_only_refused_is_bounded_too(waiting):
    for _ in range(20):
        await waiting.assistant.command("ask", "", waiting.message("flooder", private=True))
    assert len(await replies(waiting, "flooder")) == 4


async def test_the_queue_of_everyone_together_is_bounded(waiting):
    for number in range(6):
        await waiting.send(f"person{number}", "hi")
    assert await replies(waiting, "person4") == ["Hello."]
    [refusal] = await replies(waiting, "person5")
    assert "too many messages waiting" in refusal
