import pytest

from core.knowledge.library import Library
from core.store import documents
from tests.servers.llm import prompt_text

HOTELS = "The hotel cap is 140 euros a night, as Oyelaran decided."
PARKING = "Parking is refunded at 9 euros a day."


@pytest.fixture
def with_library(start_with_window, model):
    async def started(*window, **overrides):
        chat = await start_with_window(*window, **overrides)
        await Library(chat.services).add_bytes("hotels.md", HOTELS.encode())
        await Library(chat.services).add_bytes("parking.md", PARKING.encode())
        model.queue("It is 140 euros [1].")
        return chat

    return started


async def test_a_turn_keeps_its_passages_and_a_follow_up_can_cite_them(with_library, model):
    chat = await with_library()
    await chat.say("ana", "What is the hotel cap?")
    model.queue("Parking is 9 euros a day [2].", "In the rule on hotels [1].", "Leaves drift down.")
    assert "parking.md" in (await chat.say("ana", "How much is refunded for parking?")).text
    assert "hotels.md" in (await chat.say("ana", "Where does it say the first?")).text
    await chat.say("ana", "Write a haiku about autumn")
    assert not chat.last_turn.unsupported
    second, third = (body["messages"] for body in model.chat_requests[1:3])
    assert third[: len(second)] == second
    assert prompt_text(model.chat_requests[-1]).count(HOTELS) == 1


async def test_a_small_window_keeps_none(with_library, model):
    chat = await with_library(4096)
    await chat.say("ana", "What is the hotel cap?")
    await chat.say("ana", "thanks")
    assert HOTELS not in prompt_text(model.chat_requests[-1])


async def test_they_are_repeated_only_by_todays_rights_and_wording(with_library, model):
    chat = await with_library(access={"allow_guests": True})
    thread = chat.thread(chat.channel("general"))
    chat.person("gus", standing="guest")
    await chat.say("ana", "What is the hotel cap?", thread)

    async def is_repeated_to(user):
        assert await chat.say(user, "Write a haiku", thread)
        return HOTELS in prompt_text(model.chat_requests[-1])

    assert [await is_repeated_to(user) for user in ("ana", "gus")] == [True, False]
    await Library(chat.services).add_bytes("hotels.md", b"The cap is under review.")
    assert not await is_repeated_to("ana")


async def test_they_go_with_their_document_and_the_other_turns_stay(with_library, model, tmp_path):
    chat = await with_library()
    await chat.say("ana", "What is the hotel cap?")
    model.queue("Leaves drift down.")
    await chat.say("ana", "Write a haiku about autumn")
    hotels = chat.services.db.run(lambda session: session.get(documents.Document, 1))
    await chat.services.erasure.erase([hotels.ref])
    await chat.say("ana", "Another one")
    assert "Leaves drift down." in prompt_text(model.chat_requests[-1])
    stored = b"".join(file.read_bytes() for file in (tmp_path / "home").glob("corvid.db*"))
    assert b"Oyelaran" not in stored
