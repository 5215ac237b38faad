import threading

import pytest

from core.store import reminders
from core.store.workspaces import person_folder
from tests.servers.llm import Reply, call, prompt_text
from tests.waiting import until

LIFE = [
    "I live at 12 Alder Street in Porto.",
    "My sister lives in Rome.",
    "My name is Ana.",
    "My cat is called Zorblax.",
    "I keep bees in Porto.",
    "I am allergic to peanuts.",
    "My email address is ana@example.org.",
    "I work at Initech.",
    "My sister's birthday is in June.",
    "I like coffee.",
    "Zorblax hates the vet.",
    "We should address the bug before the site goes live.",
    "The printer doesn't work.",
    "I called Initech about an old car.",
    "My favorite color is teal.",
    "You can reach me on +44 7700 900123.",
]


async def forget(chat, request):
    """With a yes, if Corvid asks."""
    reply = await chat.command("ana", "forget", request)
    return await chat.press("ana", reply, "Forget") if "Forget" in reply.buttons else reply


async def test_a_request_erases_what_it_names_and_no_more(chat):
    gone_by_request = {
        "my address": [0],
        "where I live": [0],
        "my name": [2],
        "my cat's name": [3, 10],
        "about my cat": [3, 10],
        "that I keep bees": [4],
        "the user's allergy": [5],
        "my email": [6],
        "my job": [7],
        "what I told you about my sister": [1, 8],
        "my favourite colour": [14],
        "my phone number": [15],
        "my birthday": [],
        "my age": [],
        "that I like tea": [],
        "my dog": [],
    }
    for text in LIFE:
        await chat.command("ana", "remember", text)
    for request, expected in gone_by_request.items():
        await forget(chat, request)
        gone = [number for number, text in enumerate(LIFE) if text not in chat.texts("ana")]
        assert (request, gone) == (request, expected)
        for number in gone:
            await chat.command("ana", "remember", LIFE[number])


async def tell_of_the_cat(chat):
    chat.model.fallback = lambda body: (
        "Noted" + ", and Zorblax too" * ("Zorblax" in prompt_text(body))
    )
    await chat.tell("ana", "My dog is called Rex.", "pet", "Rex")
    await chat.tell("ana", "My cat is called Zorblax.", "pet", "Zorblax")
    await chat.tell("ana", "I play the oboe.", "instrument", "oboe")
    await chat.job("extract")
    await chat.job("consolidate")
    await chat.say("ana", "Is Zorblax a good name?", chat.channel("general"))
    await chat.say("ana", "I took Zorblax to the vet.")  # still waits for extraction
    await chat.command("ana", "remind", "tomorrow at 9 feed Zorblax")
    await chat.command("ana", "memory")
    assert chat.texts("ana", "card") == ["My dog is called Rex. My cat is called Zorblax."]
    assert chat.on_disk("Zorblax")


@pytest.mark.parametrize("way", ["command", "number"])
async def test_no_byte_is_left_and_the_rest_survives(chat, model, way):
    await tell_of_the_cat(chat)
    request = "Zorblax" if way == "command" else str(chat.number_of("ana", "Zorblax"))
    question = await chat.command("ana", "forget", request)
    assert "I took Zorblax to the vet." in question.text
    assert "Reminder: feed Zorblax" in question.text
    assert "My cat is called Zorblax." in chat.texts("ana", "fact")
    await chat.press("ana", question, "Forget")
    assert not chat.on_disk("Zorblax")
    await chat.job("extract")
    await chat.job("consolidate")
    assert chat.texts("ana", "fact", "card") == ["My dog is called Rex.", "I play the oboe."]
    assert "Zorblax" not in await chat.prompt_for("ana", "What are my pets called?")


async def test_forgetting_touches_nobody_else(chat):
    await chat.say("ana", "I keep bees.")
    await chat.say("bo", "I keep bees.")
    refusal = await chat.command("ana", "forget", f"#{chat.number_of('bo', 'bees')}")
    assert "You have no memory" in refusal.text
    await chat.command("ana", "forget", "bees")
    assert (chat.texts("ana"), chat.texts("bo")) == ([], ["I keep bees."])


async def test_forget_that_means_the_last_thing_told(chat):
    for text in ("I play the oboe.", "I keep bees.", "What time is it in Lima?"):
        await chat.say("ana", text)
    await chat.command("ana", "forget", "that")
    assert chat.texts("ana") == ["I play the oboe.", "What time is it in Lima?"]


async def test_a_near_miss_is_offered_and_not_erased(chat):
    await chat.say("ana", "I keep bees.")
    offer = await chat.command("ana", "forget", "my beekeeping hobby")
    assert "erased nothing" in offer.text
    await chat.press("ana", offer, f"Forget #{chat.number_of('ana', 'bees')}")
    assert not chat.on_disk("keep bees")


async def test_the_model_cannot_forget_unasked(chat, model):
    await chat.say("ana", "I keep bees.")
    model.queue(call("more_tools", need="forget"), call("forget", about="bees"))
    assert "has not asked" in await chat.prompt_for("ana", "Tell me about owls.")
    assert chat.texts("ana") == ["I keep bees.", "Tell me about owls."]


async def test_a_forgotten_message_is_not_read_back_from_its_thread(chat):
    thread = chat.thread(chat.channel("general"))
    await chat.say("ana", "My cat is called Zorblax.", thread)
    await chat.say("bo", "What was that cat called?", thread)
    await chat.say("ana", "!forget Zorblax", thread)
    assert "Zorblax" not in await chat.prompt_for("bo", "And again, the name?", thread)
    assert not chat.on_disk("Zorblax")


async def test_a_job_in_flight_cannot_bring_it_back(chat, model):
    await chat.tell("ana", "My cat is called Zorblax.", "pet", "Zorblax")
    await chat.tell("ana", "I play the oboe.", "instrument", "oboe")
    forgotten = threading.Event()

    def once_forgotten(body):
        forgotten.wait(30)
        return chat.extract(body)

    model.on_schema("Facts", once_forgotten)
    await chat.services.work.enqueue("extract", {})
    await until(lambda: model.schema_requests("Facts"))
    await chat.command("ana", "forget", "Zorblax")
    forgotten.set()
    assert await until(lambda: chat.texts("ana", "fact")) == ["I play the oboe."]
    assert not chat.on_disk("Zorblax")


async def test_pruned_rows_are_forgotten_too(chat, clock):
    await chat.tell("ana", "My locker is in Zorblax Hall.", "locker", "Zorblax Hall", kind="task")
    await chat.job("extract")
    clock.advance(days=15)
    assert (await chat.job("prune"))["pruned"] == 2
    await chat.command("ana", "forget", "my locker")
    assert not chat.on_disk("Zorblax")


async def test_deleting_or_editing_a_message_erases_what_came_from_it(chat):
    await chat.tell("ana", "My cat is called Zorblax.", "pet", "Zorblax")
    await chat.tell("ana", "I live in Quuxton.", "location", "Quuxton")
    await chat.job("extract")
    cat, home = chat.said
    await chat.assistant.message_deleted(cat.place, cat.id)
    await chat.assistant.message_edited(home.model_copy(update={"text": "I live in Ghent."}))
    assert chat.texts("ana") == ["I live in Ghent."]
    assert not chat.on_disk("Zorblax") + chat.on_disk("Quuxton")


@pytest.mark.parametrize("by_button", [True, False])
async def test_erasing_everything_takes_a_confirmation(chat, model, by_button):
    await tell_of_the_cat(chat)
    model.queue(Reply("Noted."))
    await chat.say("bo", "I grow leeks.")
    folder = person_folder(chat.services.settings.home, "slack:ana")
    folder.mkdir(parents=True)
    (folder / "notes.txt").write_text("Zorblax")
    question = await chat.command("ana", "forget", "everything about me")
    assert "expired" in (await chat.press("bo", question, "Erase everything")).text
    assert chat.texts("ana")
    if by_button:
        done = await chat.press("ana", question, "Erase everything")
    else:
        done = await chat.command("ana", "memory", "erase confirm")
    assert "Everything is erased" in done.text
    assert not [word for word in ("Zorblax", "oboe") if chat.on_disk(word)]
    assert not chat.services.db.run(reminders.of_owners, ["slack:ana"])
    assert chat.texts("bo") == ["I grow leeks."]
    await chat.say("ana", "I knit.")
    assert chat.texts("ana") == ["I knit."]
