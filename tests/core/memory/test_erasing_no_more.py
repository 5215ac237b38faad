"""Erasing takes what was named, and its words. All else stays."""

import threading

import pytest

from core.admin.cases.saving import save_case, saved_cases
from core.knowledge.library import Library
from core.memory import managing
from core.memory.clauses import without
from core.memory.forgetting import forget_one
from core.plugin.tool import tool
from core.store import reminders
from core.types.messages import Attachment
from tests.core.memory.test_tidying import tell_of_pets
from tests.servers.llm import call, prompt_text
from tests.waiting import until

THREE_FACTS = "I am allergic to peanuts and I work as a nurse. My dog is called Biscuit."
FACTS = {
    "peanuts": ("allergy", "I am allergic to peanuts."),
    "nurse": ("job", "I work as a nurse."),
    "Biscuit": ("dog", "My dog is called Biscuit."),
}
LEFT = {
    "peanuts": "I work as a nurse. My dog is called Biscuit.",
    "nurse": "I am allergic to peanuts. My dog is called Biscuit.",
    "Biscuit": "I am allergic to peanuts and I work as a nurse.",
}
HAIKU = "Cold rain on the roof\nthe last red leaves drifting down\nthe kettle whistles"


async def delete(chat, memory_id):
    """As the dashboard does."""
    scope = await managing.scope_of(chat.services, "slack:ana")
    await forget_one(chat.services, scope, memory_id, "admin")


async def exchange(chat, question, answer, place=None, who="ana"):
    chat.model.queue(answer)
    await chat.say(who, question, place)
    return chat.said[-1]


def stored(chat, message):
    turn = chat.turn_of(message)
    return turn.question, turn.answer


@pytest.mark.parametrize(
    ("text", "word", "rest"),
    [
        ("I knit, I sail and I ski.", "sail", "I knit. I ski."),
        ("I knit, but I hate wool.", "wool", "I knit."),
        ("I knit and live in old Ghent", "Ghent", "I knit."),
        ("I work at Marks and Spencer in Leeds.", "Marks", ""),
        ("What can I cook, as I'm vegan?", "vegan", "What can I cook."),
        ("One.\n\n    code\nI ski.\nTwo.", "ski", "One.\n\n    code\n\nTwo."),
        ("Ich habe eine Katze und ich spiele Geige.", "Katze", "ich spiele Geige."),
        ("私は看護師です。犬がいます。", "犬", "私は看護師です。"),
    ],
)
def test_a_clause_is_cut_from_a_message(text, word, rest):
    assert without(text, lambda clause: word in clause) == rest


@pytest.mark.parametrize("value", FACTS)
@pytest.mark.parametrize("way", ["dashboard", "command", "before extraction"])
async def test_the_other_facts_of_a_message_stay(chat, value, way):
    for one, (key, sentence) in FACTS.items():
        chat.teach(key, one, sentence)
    told = await exchange(chat, THREE_FACTS, "Good to know.")
    haiku = await exchange(chat, "Write a haiku", HAIKU)
    if way != "before extraction":
        await chat.job("extract")
        await chat.job("consolidate")
    if way == "dashboard":
        await delete(chat, chat.number_of("ana", value))
    else:
        assert value in (await chat.command("ana", "forget", value)).text
    assert not chat.on_disk(value)
    await chat.job("extract")
    assert chat.texts("ana", "fact") == [text for one, (_, text) in FACTS.items() if one != value]
    assert chat.texts("ana", "message") == [LEFT[value], "Write a haiku"]
    assert all(memory.embedding_model for memory in chat.stored("ana"))
    assert stored(chat, told) == (LEFT[value], "Good to know.")
    assert stored(chat, haiku) == ("Write a haiku", HAIKU)
    await chat.say("ana", "Make it shorter")
    assert "kettle" in prompt_text(chat.model.chat_requests[-1])


async def test_two_facts_of_one_clause_are_erased_singly(chat):
    chat.teach("diet", "vegan", "I am a vegan nurse.")
    chat.teach("job", "nurse", "I am a vegan nurse.")
    await chat.say("ana", "I am a vegan nurse.")
    await chat.job("extract")
    await delete(chat, chat.stored("ana", "fact")[0].id)
    assert chat.texts("ana") == ["My job: nurse"]
    assert not chat.on_disk("vegan")
    await chat.assistant.message_deleted(chat.said[0].place, chat.said[0].id)
    assert not chat.on_disk("nurse")


async def test_deleting_a_message_by_number_lists_its_facts_first(chat):
    for one, (key, sentence) in FACTS.items():
        chat.teach(key, one, sentence)
    await chat.say("ana", THREE_FACTS)
    await chat.job("extract")
    question = await chat.command("ana", "forget", f"#{chat.stored('ana', 'message')[0].id}")
    assert all(sentence in question.text for _, sentence in FACTS.values())
    assert "erased nothing" in (await chat.press("ana", question, "Keep")).text
    assert "no longer open" in (await chat.press("ana", question, "Forget")).text
    assert len(chat.texts("ana")) == 4


async def test_a_correction_outlives_what_it_corrected(chat):
    await chat.tell("ana", "My dog is called Biscuit and is a poodle.", "dog", "Biscuit")
    await chat.job("extract")
    wrong = chat.number_of("ana", "Biscuit")
    await chat.command("ana", "memory", f"correct {wrong} My dog is called Biscuit, a beagle.")
    await chat.job("extract")
    before = chat.texts("ana")
    assert "Forgotten" in (await chat.command("ana", "forget", f"#{wrong}")).text
    assert "My dog is called Biscuit, a beagle." in before
    assert chat.texts("ana") == before


async def test_what_only_mentions_it_can_be_kept(chat):
    await chat.say("ana", "My dog is called Biscuit.")
    await chat.say("ana", "Biscuit is afraid of thunder.")
    recipe = await exchange(chat, "Give me a biscuit recipe", "Rub butter into flour.")
    await chat.command("ana", "remind", "tomorrow at 9 walk Biscuit")
    question = await chat.command("ana", "forget", "my dog")
    await chat.press("ana", question, "Forget, but keep the mentions")
    assert chat.texts("ana") == ["Biscuit is afraid of thunder.", "Give me a biscuit recipe"]
    assert stored(chat, recipe) == ("Give me a biscuit recipe", "Rub butter into flour.")
    assert [r.text for r in chat.services.db.run(reminders.of_owners, ["slack:ana"])] == [
        "walk Biscuit"
    ]


async def test_a_reply_loses_only_the_sentence_that_restates_it(chat):
    await chat.tell("ana", "I live in Quuxton.", "location", "Quuxton")
    await chat.job("extract")
    asked = await exchange(chat, "Where do I live?", "Good question. Quuxton is home. Enjoy it!")
    await chat.command("ana", "forget", "where I live")
    assert stored(chat, asked) == ("Where do I live?", "Good question. [forgotten] Enjoy it!")
    assert not chat.on_disk("Quuxton")


async def test_a_name_that_only_shared_a_reply_with_it_stays(chat):
    await exchange(chat, "My salary is 85,000 and my boss is Dee.", "Noted: Dee, and 85,000.")
    asked = await exchange(chat, "Who is my boss?", "Dee is.")
    await chat.command("ana", "forget", "my salary")
    assert not chat.on_disk("85,000")
    assert stored(chat, asked) == ("Who is my boss?", "Dee is.")


@pytest.mark.parametrize("request_", ["I asked", "my budget"])
async def test_a_vague_command_erases_nothing_at_once(chat, request_):
    await chat.say("ana", "How do I plan a budget?")
    await chat.say("ana", "I asked HR for parental leave from 3 March.")
    assert "Nothing is erased yet" in (await chat.command("ana", "forget", request_)).text
    assert len(chat.texts("ana")) == 2


async def test_a_deleted_card_is_not_made_again_and_its_facts_stay(chat):
    await tell_of_pets(chat)
    await chat.job("consolidate")
    facts, (dog, parrot) = chat.texts("ana", "fact"), chat.stored("ana", "card")
    await delete(chat, dog.id)
    await chat.tell("ana", "I play the oboe.", "instrument", "oboe")
    await chat.job("extract")
    await chat.job("consolidate")
    assert chat.texts("ana", "card") == [parrot.text]
    assert chat.texts("ana", "fact") == [*facts, "I play the oboe."]


async def test_a_deleted_summary_is_not_written_again(chat, model, clock):
    for number in range(20):
        await chat.command("ana", "remember", f"The migration reached step {number}.")
    model.on_schema("Summary", {"summary": "I went through the migration steps."})
    clock.advance(hours=3)
    await chat.job("consolidate")
    await delete(chat, chat.stored("ana", "summary")[0].id)
    assert await chat.job("consolidate") == {}
    assert len(chat.texts("ana")) == 20


async def test_removing_a_document_takes_only_the_replies_that_drew_on_it(chat):
    services, general = chat.services, chat.thread(chat.channel("general"))
    library = Library(services)
    text = b"# Leave\n\nStaff get 25 days of annual leave. Ask through the Zorblax portal."
    await library.add_bytes("handbook.md", text)
    said = {
        "How much annual leave do staff get?": "Five working weeks [1].",
        "Write a haiku": HAIKU,
        "What is 17 plus 4?": "That makes 21.",
        "And where do I ask for leave?": "Happy to help. Try Zorblax.",
    }
    leave, haiku, total, where = [await exchange(chat, *one, general) for one in said.items()]
    for message, expected in ((leave, "weeks"), (haiku, "kettle")):
        await save_case(services, chat.turn_of(message).id, [expected])
    [document] = await library.documents()
    preview = await services.erasure.preview([document.ref])
    assert preview.in_words().endswith("that read it. This also erases: saved case 1.")
    assert chat.on_disk("Zorblax")
    await library.remove([document])
    assert not chat.on_disk("Zorblax") + chat.on_disk("working weeks")
    assert stored(chat, leave) == ("How much annual leave do staff get?", "[forgotten]")
    assert [stored(chat, one) for one in (haiku, total)] == list(said.items())[1:3]
    assert stored(chat, where)[0] == "And where do I ask for leave?"
    assert [case.question for case in await saved_cases(services)] == ["Write a haiku"]
    assert [event.subject for event in chat.audited("case_erased")] == ["case:1"]


@pytest.mark.parametrize("change", ["deleted", "edited"])
async def test_a_bystanders_remark_goes_from_the_replies_that_repeat_it(chat, change):
    thread = chat.thread(chat.channel("general"))
    remark = chat.message("bo", "The gate opens for badge 48213.", thread)
    chat.said += [remark, other := chat.message("cy", "Lunch is at Quux Diner.", thread)]
    lunch = await exchange(chat, "Where do we eat?", "At Quux Diner.", thread)
    code = await exchange(chat, "How do I get in?", "Type 48213. Then push.", thread)
    haiku = await exchange(chat, "Write a haiku", HAIKU, thread)
    if change == "deleted":
        await chat.assistant.message_deleted(thread, remark.id)
    else:
        await chat.assistant.message_edited(remark.model_copy(update={"text": "Ask me."}))
    assert not chat.on_disk("48213")
    assert stored(chat, code) == ("How do I get in?", "[forgotten] Then push.")
    assert stored(chat, lunch) == ("Where do we eat?", "At Quux Diner.")
    await chat.assistant.message_deleted(thread, other.id)
    assert not chat.on_disk("Quux")
    assert stored(chat, haiku) == ("Write a haiku", HAIKU)


@pytest.mark.parametrize(("answer", "kept"), [(HAIKU, HAIKU), ("It is Zorblax.", "[forgotten]")])
async def test_a_turn_in_flight_keeps_its_question_and_stores_none_of_it(chat, model, answer, kept):
    await chat.say("ana", "My cat is called Zorblax. I play the oboe.")
    forgotten, before = threading.Event(), len(model.chat_requests)
    model.queue(lambda _: forgotten.wait(30) and answer)
    asked = await chat.send("ana", "Surprise me")
    await until(lambda: len(model.chat_requests) > before)
    await chat.assistant.command("forget", "my cat", chat.message("ana", private=True))
    await until(lambda: any("Forgotten" in post.text for post in chat.posts))
    forgotten.set()
    await chat.settle()
    await until(lambda: not chat.on_disk("Zorblax"))
    assert stored(chat, asked) == ("Surprise me", kept)
    assert chat.texts("ana") == ["I play the oboe.", "Surprise me"]


async def test_editing_the_forgotten_part_out_of_a_message_leaves_the_rest(chat):
    await chat.say("ana", THREE_FACTS)
    await chat.command("ana", "forget", "my dog")
    await chat.assistant.message_edited(chat.said[0].model_copy(update={"text": LEFT["Biscuit"]}))
    assert chat.texts("ana") == [LEFT["Biscuit"]]


async def test_removing_a_document_in_chat_lists_a_saved_case_first(start, model):
    chat = await start(access={"admins": ["ana"]})
    chat.model = model
    general = chat.channel("general")
    await Library(chat.services).add_bytes("handbook.md", b"Staff get 25 days of annual leave.")
    await exchange(chat, "How much annual leave do staff get?", "25 days [1].", general)
    await save_case(chat.services, chat.last_turn.id, ["25 days"])
    question = await chat.command("ana", "docs", "remove handbook.md")
    assert "saved case 1" in question.text
    assert await saved_cases(chat.services)
    assert (
        "Removed" in (await chat.command("ana", "docs", question.text.split("`docs ")[1][:-2])).text
    )
    assert not await saved_cases(chat.services)


async def test_tool_results_and_files_stay_in_the_conversation_without_the_words(chat, model):
    @tool()
    def look_up(what: str) -> str:
        """Look something up."""
        return f"Nothing on {what}.\nThe clinic opens at dawn."

    chat.services.tools.add(look_up)
    chat.files["u"] = b"Invoices are due within thirty days."
    file = Attachment(name="terms.txt", url="u", media_type="text/plain", size=36)
    await chat.say("ana", "My cat is called Zorblax. Keep this file.", attachments=(file,))
    model.queue(call("more_tools", need="look_up"), call("look_up", what="Zorblax"), "Go early.")
    await chat.say("ana", "When should I take her in?")
    await chat.say("ana", "Why early?")
    await chat.command("ana", "forget", "my cat")
    assert not chat.on_disk("Zorblax")
    await chat.say("ana", "Once more?")
    prompt = prompt_text(model.chat_requests[-1])
    assert all(kept in prompt for kept in ("opens at dawn", "thirty days", "Go early."))
