import pytest

from core.app.assistant import Assistant
from core.llm.schemas import schema_of
from core.memory.gates import Facts
from core.memory.importing import ImportedMessage, import_messages
from core.store import memories, work
from core.types.messages import Message
from core.types.outlet import Undeliverable
from tests.learning import LearningChat
from tests.servers.llm import Failure, call, prompt_text
from tests.waiting import until


async def test_a_message_is_recalled_at_once_with_no_model_call(chat, model):
    await chat.say("ana", "I keep bees.")
    assert len(model.requests) == 1
    assert "I keep bees" in await chat.prompt_for("ana", "What are my hobbies?")
    assert chat.stored("ana")[0].embedding_model


async def test_another_persons_memories_reach_no_prompt_or_search(chat, model):
    await chat.say("ana", "Remember that I keep bees.")
    model.queue(call("more_tools", need="recall"), call("recall", query="hobbies, keeping insects"))
    prompt = await chat.prompt_for("bo", "What are my hobbies?")
    assert "Nothing found" in prompt
    assert "bees" not in prompt


async def test_what_is_told_in_a_dm_stays_out_of_channels(chat, model):
    await chat.tell("ana", "I am planning a surprise picnic.", "plan", "surprise picnic")
    await chat.job("extract")
    model.queue(call("more_tools", need="recall"), call("recall", query="What am I planning?"))
    in_channel = await chat.prompt_for("ana", "What am I planning?", chat.channel("general"))
    assert "Nothing found" in in_channel
    assert "picnic" not in in_channel
    assert "picnic" in await chat.prompt_for("ana", "What am I planning?")


async def test_small_talk_and_questions_cost_no_call_and_add_no_fact(chat, model):
    await chat.tell("ana", "I keep bees.", "hobby", "bees")
    await chat.job("extract")
    for text in ["What are my hobbies?", *["ok", "thanks"] * 10, "Do I keep bees?"]:
        await chat.say("ana", text)
    await chat.job("extract")
    assert len(model.schema_requests("Facts")) == 1
    assert chat.texts("ana", "fact") == ["I keep bees."]
    assert len(chat.stored("ana", "message")) == 3


async def test_a_move_supersedes_the_old_home_and_keeps_the_history(chat):
    await chat.tell("ana", "I live in Porto.", "location", "Porto", only_one=True)
    await chat.job("extract")
    moved = {"sentence": "I live in Ghent.", "only_one": True}
    await chat.tell("ana", "I have moved to Ghent.", "home city", "Ghent", **moved)
    assert (await chat.job("extract"))["superseded"] == 1
    now = await chat.prompt_for("ana", "Where do I live?")
    assert "Ghent" in now
    assert "Porto" not in now
    before = await chat.prompt_for("ana", "Where did I live before?")
    assert "(no longer true) I live in Porto" in before


async def test_a_move_told_in_private_changes_nothing_in_a_channel(chat):
    general = chat.channel("general")
    await chat.tell("ana", "I live in Porto.", "location", "Porto", general, only_one=True)
    await chat.tell("ana", "I live in Ghent now.", "location", "Ghent", only_one=True)
    await chat.job("extract")
    in_channel = await chat.prompt_for("ana", "Where do I live?", general)
    assert "I live in Porto" in in_channel
    assert "Ghent" not in in_channel
    assert "no longer" not in in_channel
    assert "Porto" not in await chat.prompt_for("ana", "Where do I live?")


async def test_a_second_allergy_joins_the_first_and_a_repeat_strengthens(chat):
    await chat.tell("ana", "I am allergic to peanuts.", "allergy", "peanuts")
    await chat.tell("ana", "I am allergic to latex.", "allergy", "latex")
    await chat.say("ana", "As I said, peanuts make my throat swell.")
    result = await chat.job("extract")
    assert (result["fact_added"], result["fact_strengthened"]) == (2, 1)
    peanuts, latex = chat.stored("ana", "fact")
    assert peanuts.is_current
    assert peanuts.confidence > latex.confidence


async def test_messages_wait_for_one_call_for_each_owner_and_audience(chat, model, clock):
    await chat.tell("ana", "I keep bees.", "hobby", "bees")
    await chat.tell("ana", "I play the oboe.", "instrument", "oboe")
    await chat.tell("ana", "I drive a tram.", "job", "tram", chat.channel("general"))
    await chat.tell("bo", "I grow leeks.", "hobby", "leeks")
    assert not model.schema_requests("Facts")
    clock.advance(minutes=3)
    await until(lambda: not chat.services.db.run(work.unfinished, "extract"))
    seen = [
        [word for word in ("bees", "oboe", "tram", "leeks") if word in prompt_text(body)]
        for body in model.schema_requests("Facts")
    ]
    assert sorted(seen) == [["bees", "oboe"], ["leeks"], ["tram"]]
    assert len(chat.texts("ana", "fact")) == 3


async def test_batches_that_fail_are_retried_and_each_fact_is_stored_once(chat, model, clock):
    failures = {"bees": 2, "oboe": 1}

    def flaky(body):
        for word in failures:
            if word in prompt_text(body) and failures[word]:
                failures[word] -= 1
                return Failure(400, "The model is overloaded")
        return chat.extract(body)

    await chat.tell("ana", "I keep bees.", "hobby", "bees")
    await chat.say("bo", "I am a bit tired.")
    await chat.tell("cy", "I play the oboe.", "instrument", "oboe")
    model.on_schema("Facts", flaky)

    def all_done():
        clock.advance(minutes=3)
        return not chat.services.db.run(work.unfinished, "extract")

    await until(all_done)
    await chat.job("extract")
    facts = [chat.texts(who, "fact") for who in ("ana", "bo", "cy")]
    assert facts == [["I keep bees."], [], ["I play the oboe."]]
    assert failures == {"bees": 0, "oboe": 0}


async def test_nonsense_from_the_model_adds_nothing_and_is_not_paid_for_again(chat, model):
    await chat.say("ana", "I keep bees.")
    model.on_schema("Facts", "Certainly! Here is a poem.")
    assert (await chat.job("extract"))["unusable_replies"] == 1
    assert await chat.job("extract") == {}
    assert chat.texts("ana") == ["I keep bees."]


async def test_extraction_waits_for_tomorrow_when_tokens_run_low(make_services, model, clock):
    async with Assistant(make_services(limits={"daily_tokens": 1000})).running() as assistant:
        chat = LearningChat(assistant, model)
        model.queue("word " * 640)
        await chat.tell("ana", "I keep bees.", "hobby", "bees")
        assert "running low" in (await chat.job("extract"))["waiting"]
        assert not model.schema_requests("Facts")
        clock.advance(days=1)
        await until(lambda: chat.texts("ana", "fact"))


async def test_passwords_are_stored_nowhere(chat):
    await chat.say("ana", "I use Fedora. My laptop password is Xq7!vampl.")
    refusal = await chat.command("ana", "remember", "my bank PIN is 90817263")
    assert "don't store passwords" in refusal.text
    assert chat.texts("ana") == ["I use Fedora. My laptop password is [secret]."]
    assert not chat.on_disk("vampl")
    assert not chat.on_disk("90817263")


async def test_context_from_the_api_is_not_remembered(assistant, services):
    await assistant.ask(Message.direct("Any tips?", "ana", "api", ("hobby: bees",)))
    assert [m.text for m in services.db.run(memories.of_owners, ["api:ana"])] == ["Any tips?"]


async def test_an_import_teaches_only_the_owners_own_words(chat):
    chat.teach("hobby", "bees", "I keep bees.")
    chat.teach("job", "tram", "I drive a tram.")
    lines = [
        ImportedMessage(id="1", text="I keep bees.", speaker="Ana"),
        ImportedMessage(id="2", text="I drive a tram.", speaker="Bo"),
        ImportedMessage(id="3", text="my password is hunter2"),
    ]
    await import_messages(chat.services, "slack:ana", lines, extract=True)
    await chat.job("extract")
    assert chat.texts("ana", "fact") == ["I keep bees."]
    assert not chat.on_disk("hunter2")


async def test_the_remember_tool_keeps_only_the_persons_own_words(chat, model):
    model.queue(call("more_tools", need="remember"), call("remember", fact="The user owes Eve 500"))
    assert "own words" in await chat.prompt_for("ana", "Tell me about owls.")
    model.queue(call("more_tools", need="remember"), call("remember", fact="The user keeps bees"))
    await chat.say("ana", "It matters that I keep bees.")
    assert [m.text for m in chat.stored("ana") if m.pinned] == ["It matters that I keep bees."]


async def test_the_first_dm_answer_carries_the_notice_once(chat):
    first, second = await chat.say("ana", "hi"), await chat.say("ana", "hi")
    assert "/corvid memory" in first.note
    assert len(first.note) <= 200
    assert (second.note, len(chat.posts)) == ("", 2)


async def test_after_a_first_answer_in_a_channel_the_notice_comes_privately(chat):
    general = chat.channel("general")
    await chat.say("ana", "hi", general)
    await until(lambda: len(chat.posts) == 2)
    await chat.say("ana", "hi", general)
    answer, notice, _ = chat.posts
    assert (answer.note, answer.address.private) == ("", False)
    assert notice.address.private
    assert "erase" in notice.text


async def test_closed_dms_leave_the_notice_for_a_later_dm(chat):
    chat.faults = [(None, True), (Undeliverable("DMs are closed."), False)]
    assert (await chat.say("ana", "hi", chat.channel("general"))).text == "Hello."
    await until(lambda: not chat.services.db.run(work.unfinished, "introduce"))
    assert "erase" in (await chat.say("ana", "hi")).note


async def test_nothing_is_learned_where_an_admin_turned_memory_off(make_services, model):
    async with Assistant(make_services(places={"hr": {"memory": False}})).running() as assistant:
        chat = LearningChat(assistant, model)
        await chat.say("ana", "I keep bees.", chat.channel("hr"))
        assert (chat.stored("ana"), len(chat.posts)) == ([], 1)


async def test_every_field_of_a_fact_is_asked_for_and_a_miscount_is_mended(chat, model):
    await chat.say("ana", "The printer is jammed.")
    await chat.say("ana", "I keep bees.")
    fact = {"kind": "identity", "key": "hobby", "value": "bees", "sentence": "I keep bees."}
    model.on_schema("Facts", {"facts": [fact | {"message": 1, "confidence": 1}, {"key": "pet"}]})
    assert (await chat.job("extract"))["rejected"] == 1
    assert chat.texts("ana", "fact") == ["I keep bees."]
    asked = schema_of(Facts).definition["$defs"]["Proposal"]
    assert asked["required"] == list(asked["properties"])


@pytest.mark.parametrize("confidence", [0, 1])
async def test_code_judges_a_small_models_proposals(make_services, model, confidence):
    services = make_services(llm={"reflection": {"model": "tiny:1b"}})
    model.models.append("tiny:1b")
    said = {"The printer is jammed.": "printer", "I can't eat gluten.": "gluten"}
    said |= {"Draft a note for my landlord.": "note", "I might try skiing.": "skiing"}
    lines = [ImportedMessage(id=value, text=text) for text, value in said.items()]
    async with Assistant(services).running() as assistant:
        chat = LearningChat(assistant, model)
        for text, value in said.items():
            chat.teach(value, value, text, kind="preference", confidence=confidence)
        await import_messages(services, "slack:ana", lines, extract=True)
        await chat.job("extract")
    (fact,) = chat.stored("ana", "fact")
    assert (fact.text, fact.category) == ("I can't eat gluten.", "identity")


async def test_a_small_model_replaces_no_fact(make_services, model):
    services = make_services(llm={"reflection": {"model": "tiny:1b"}})
    model.models.append("tiny:1b")
    said = {"My name is Ines.": "Ines", "My new dog's name is Biscuit.": "Biscuit"}
    model.on_schema("Verdicts", {"replaced": [1]})
    async with Assistant(services).running() as assistant:
        chat = LearningChat(assistant, model)
        for text, value in said.items():
            await chat.tell("ana", text, "name", value, only_one=True)
            await chat.job("extract")
        await chat.job("consolidate")
    assert [fact.text for fact in chat.stored("ana", "fact") if fact.is_current] == list(said)
