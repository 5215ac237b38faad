import sqlite3
from datetime import timedelta

from sqlalchemy import event

from core.app.assistant import Assistant
from core.memory.episodes import store_episode
from core.memory.recall import lessons
from core.store import memories
from core.store.memories import Memory
from tests.learning import LearningChat
from tests.servers.llm import Failure, prompt_text


async def tell_of_pets(chat):
    for key, value, text in [
        ("dog", "Rex", "My dog is called Rex."),
        ("dog_breed", "beagle", "My dog Rex is a beagle."),
        ("parrot", "Kiwi", "I have a parrot named Kiwi."),
        ("parrot_age", "nine", "My parrot Kiwi is nine."),
    ]:
        await chat.tell("ana", text, key, value, topic="pets")
        chat.taught = {(key, value): chat.taught[key, value]}
        await chat.job("extract")
    await chat.tell("ana", "I write compilers.", "job", "compilers")
    await chat.job("extract")


def beacons(chat):
    return chat.services.db.run(memories.beacons_of, "slack:ana", "dm:slack:ana")


async def test_related_facts_become_anchored_cards_under_a_topic(chat):
    await tell_of_pets(chat)
    result = await chat.job("consolidate")
    assert (result["merged"], result["beacon_added"]) == (2, 3)
    assert chat.texts("ana", "card") == [
        "My dog is called Rex. My dog Rex is a beagle.",
        "I have a parrot named Kiwi. My parrot Kiwi is nine.",
    ]
    ids = {beacon.name: beacon.id for beacon in beacons(chat)}
    for card in chat.stored("ana", "card"):
        assert (card.beacon_id, card.anchor_ids) == (ids["pets"], [ids["slack:ana"], ids["Corvid"]])
    assert len(chat.audited("merged")) == 2
    assert await chat.job("consolidate") == {}


async def test_a_topic_that_is_not_used_is_pruned(chat, clock):
    await tell_of_pets(chat)
    await chat.job("consolidate")
    clock.advance(days=91)
    assert await chat.job("consolidate") == {"beacon_pruned": 1}
    assert [beacon.kind for beacon in beacons(chat)] == ["person", "assistant"]


async def test_facts_of_two_audiences_never_share_a_card(chat):
    await chat.tell("ana", "My dog is called Rex.", "pet", "Rex")
    await chat.tell("ana", "My cat is called Tom.", "pet", "Tom", chat.channel("general"))
    await chat.job("extract")
    await chat.job("consolidate")
    assert chat.texts("ana", "card") == []


async def test_the_model_reconciles_a_contradiction_and_the_card_is_rewritten(chat, model):
    await chat.tell("ana", "I drink coffee every morning.", "drink", "every morning")
    await chat.tell("ana", "I drink tea at night.", "drink", "tea")
    await chat.job("extract")
    await chat.job("consolidate")
    assert "coffee" in chat.texts("ana", "card")[0]
    await chat.tell("ana", "I don't drink coffee any more.", "caffeine", "drink coffee any more")
    await chat.job("extract")

    def verdict(body):
        pairs = [line for line in prompt_text(body).splitlines() if line.startswith("[")]
        return {"replaced": [n for n, pair in enumerate(pairs, 1) if "morning" in pair] + [99]}

    model.on_schema("Verdicts", Failure(400, "The model is overloaded"))
    assert "waiting" in await chat.job("consolidate")
    model.on_schema("Verdicts", verdict)
    assert (await chat.job("consolidate"))["contradiction"] == 1
    assert not [text for text in chat.texts("ana") if "morning" in text]
    assert all(card.embedding_model for card in chat.stored("ana", "card"))


async def test_a_long_conversation_is_summarised_once_it_ends(chat, model, clock):
    for number in range(20):
        await chat.say("ana", f"The Zorblax migration reached step {number}.")
    model.on_schema("Summary", {"summary": "I went through the Zorblax migration steps."})
    assert await chat.job("consolidate") == {}
    clock.advance(hours=3)
    assert await chat.job("consolidate") == {"summarised": 1}
    assert await chat.job("consolidate") == {}
    assert chat.texts("ana", "summary")[0].endswith("the Zorblax migration steps.")
    await chat.assistant.message_deleted(chat.said[3].place, chat.said[3].id)
    assert chat.texts("ana", "summary") == []


async def test_a_pruned_summary_is_not_paid_for_again(chat, model, clock):
    for number in range(20):
        await chat.command("ana", "remember", f"The migration reached step {number}.")
    model.on_schema("Summary", {"summary": "I went through the migration steps."})
    clock.advance(hours=3)
    assert await chat.job("consolidate") == {"summarised": 1}
    for days, outcome in ((91, "pruned"), (31, "purged")):
        clock.advance(days=days)
        assert await chat.job("prune") == {outcome: 1}
        assert await chat.job("consolidate") == {}


async def test_pruning_spares_what_lasts_and_is_reversible_for_30_days(chat, clock):
    await chat.tell("ana", "I parked on level Quux.", "parking", "level Quux", kind="reference")
    await chat.tell("ana", "Remember that my desk is B12.", "desk", "B12", kind="reference")
    await chat.tell("ana", "I am allergic to peanuts.", "allergy", "peanuts")
    await chat.say("ana", "What is the capital of Peru?")
    await chat.job("extract")
    everything = chat.texts("ana")
    clock.advance(days=100)
    assert await chat.job("prune") == {"pruned": 3}
    assert await chat.job("prune") == {}
    assert set(chat.texts("ana")) == {"Remember that my desk is B12.", "I am allergic to peanuts."}
    assert "3" in (await chat.command("ana", "memory", "restore")).text
    assert await chat.job("prune") == {}
    assert chat.texts("ana") == everything
    clock.advance(days=100)
    await chat.job("prune")
    clock.advance(days=31)
    await chat.job("retention")
    assert await chat.job("prune") == {"purged": 3}
    assert not chat.on_disk("Quux")


async def test_pruning_and_restoring_take_more_rows_than_a_statement_can_name(chat, clock):
    db, count, at = chat.services.db, 700, clock.now() - timedelta(days=15)
    note = {"owner": "slack:ana", "audience": "dm:slack:ana", "kind": "message", "at": at}
    db.run(memories.save, [Memory(text="Level 3.", category="task", **note) for _ in range(count)])

    @event.listens_for(db.engine, "checkout")
    def lower_the_limit(connection, *_):
        if db.is_sqlite:
            connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, count - 1)

    assert await chat.job("prune") == {"pruned": count}
    assert "was set aside" in (await chat.command("ana", "memory", "pin 1")).text
    assert str(count) in (await chat.command("ana", "memory", "restore")).text
    assert len(chat.texts("ana")) == count


async def test_the_cap_takes_the_least_useful_first(make_services, model):
    async with Assistant(make_services(memory={"max_per_person": 3})).running() as assistant:
        chat = LearningChat(assistant, model)
        await chat.command("ana", "remember", "The oldest note.")
        await chat.tell("ana", "I keep bees.", "hobby", "bees")
        await chat.say("ana", "The printer is upstairs.")
        await chat.say("ana", "What is the capital of Peru?")
        await chat.job("extract")
        await chat.job("prune")
        assert chat.texts("ana") == ["The oldest note.", "I keep bees.", "The printer is upstairs."]


async def test_an_episode_is_stored_once_and_goes_with_its_source(services):
    caller, text = await services.directory.local(), "Goal: compare laptops. Reviews helped most."
    for _ in range(2):
        assert await store_episode(services, caller, text, ["message:m"])
    assert [one.text for one in await lessons(services, caller.scope, "compare laptops", 600)] == [
        text
    ]
    await services.erasure.erase(["message:m"])
    assert not await store_episode(services, caller, text, ["message:m"])
    assert await lessons(services, caller.scope, "compare laptops", 600) == []
