import json
import random
from itertools import pairwise

from core.evals.conversations import share_repeated
from core.knowledge.library import Library
from core.llm.tokens import fair_share
from core.store import conversations, turns
from core.types.messages import Remark
from tests.servers.llm import Failure, call, prompt_text, prompt_tokens
from tests.waiting import until

CODE = "\n".join(f"value_{number} = compute({number}, 'item')" for number in range(1, 142))
LONG_ANSWER = "Keep each step small, and check it before going on. " * 12


def last_prompt(model):
    return prompt_text(model.chat_requests[-1])


def summary_of(chat):
    return chat.services.db.run(conversations.summary_of, "dm:slack:ana")


async def talk(chat, model, count, first=0):
    for number in range(first, first + count):
        model.queue(f"Answer {number}. {LONG_ANSWER}")
        await chat.say("ana", f"Explain idea number {number} to me")


async def test_pasted_code_is_there_two_turns_later_even_on_a_free_tier(chat, model):
    model.tokens_per_minute, model.minute_seconds = 8000, 0.1
    for text in (CODE, "Traceback: KeyError 'item'", "what does line 71 of my file do?"):
        await chat.say("ana", text)
    assert CODE in last_prompt(model)


async def test_a_request_starts_as_the_last_one_did(start_with_window, model):
    chat = await start_with_window()
    await talk(chat, model, 7)
    texts = [json.dumps([body.get("tools"), body["messages"]]) for body in model.chat_requests]
    assert "Answer 0." in texts[-1]
    for before, after in pairwise(texts[3:]):
        assert share_repeated(before, after) > 0.7


async def test_only_a_long_silence_ends_a_conversation(chat, model, clock):
    await chat.say("ana", "Call it Project Heron")
    for hours, is_kept in ((11, True), (11, True), (13, False)):
        clock.advance(hours=hours)
        await chat.say("ana", "Give me a rhyme")
        assert ("Hello." in last_prompt(model)) == is_kept


async def test_older_turns_become_a_summary_and_stay_reachable(start_with_window, model):
    chat = await start_with_window(4096)
    model.on_schema("RunningSummary", {"summary": "Ana asked about early ideas."})
    await talk(chat, model, 9)
    await until(lambda: summary_of(chat))
    model.queue(call("read_document", name="conversation"), "It was idea 0.")
    await chat.say("ana", "What was my very first question?")
    before, after = map(prompt_text, model.chat_requests[-2:])
    assert "Ana asked about early ideas." in before
    assert ("Answer 0." in before, "Answer 8." in before) == (False, True)
    assert "Answer 0." in after
    assert max(map(prompt_tokens, model.requests)) < 4096 - 900

    first = chat.said[0]
    await chat.assistant.message_deleted(first.place, first.id)
    assert summary_of(chat) is None


async def test_the_trace_says_how_the_room_was_spent(start_with_window, model):
    chat = await start_with_window(agent={"history_tokens": 600, "memory_tokens": 0})
    model.refuse = lambda body: Failure(400) if "response_format" in body else None
    await talk(chat, model, 6)
    events = chat.services.db.run(turns.events, chat.last_turn.id)
    budget = next(event.budget for event in events if event.type == "recalled")
    assert (budget.total, 400 < budget.spent["history"] <= 600) == (48_000, True)
    assert "earlier turns are not shown" in budget.left_out[0]
    assert budget.left_out[0] in last_prompt(model)


async def test_a_forward_stays_for_the_follow_up_until_it_is_deleted(chat, model, attach):
    forward = Remark(id="77", user_id="bo", name="Bo", text="The van comes at noon.")
    file = attach(chat, "delivery.txt", "Gate B, code 4417.")
    await chat.say("ana", "Thoughts?", replied_to=forward, attachments=file)
    await chat.say("ana", "And what should I bring?")
    assert [last_prompt(model).count(text) for text in ("at noon", "4417")] == [1, 1]
    await chat.assistant.message_deleted(chat.said[0].place, "77")
    await chat.say("ana", "Anything else?")
    assert "at noon" not in last_prompt(model)


async def test_a_thread_is_read_in_full_with_its_roots_file(chat, model, attach, tmp_path):
    thread = chat.thread(chat.channel("ops"))
    rota = attach(chat, "rota.txt", "Night shift: Oyelaran.")
    chat.said.append(root := chat.message("bo", "This week's rota", thread, attachments=rota))
    chat.said += [chat.message("cy", f"Remark {n} " + "word " * 30, thread) for n in range(80)]
    await chat.say("ana", "who leads the night shift, going by that file?", thread)
    await chat.say("ana", "and the day shift?", thread)
    prompt = last_prompt(model)
    assert [prompt.count(text) for text in ("Oyelaran", "Remark 0 ", "Remark 79 ")] == [1, 1, 1]
    assert prompt.index("Remark 79 ") < prompt.index("ana: who leads")
    await chat.assistant.message_deleted(thread, root.id)
    stored = b"".join(file.read_bytes() for file in (tmp_path / "home").glob("corvid.db*"))
    assert b"Oyelaran" not in stored


async def test_earlier_results_are_repeated_only_by_todays_rights(start_with_window, model):
    chat = await start_with_window(access={"allow_guests": True})
    await Library(chat.services).add_bytes("bands.md", b"The top salary band is 91,000.")
    thread = chat.thread(chat.channel("general"))
    chat.person("gus", standing="guest")
    model.queue(call("read_document", name="bands"), "I have read it.")
    await chat.say("ana", "Read it please", thread)

    async def is_repeated_to(user):
        assert await chat.say(user, "Write a haiku", thread)
        results = (m["content"] for m in model.chat_requests[-1]["messages"] if m["role"] == "tool")
        return "91,000" in "".join(results)

    assert [await is_repeated_to(user) for user in ("ana", "gus")] == [True, False]
    await Library(chat.services).add_bytes("bands.md", b"The bands are under review.")
    assert not await is_repeated_to("ana")


def test_a_fair_share_fits_and_wastes_nothing():
    chance = random.Random(3)
    for _ in range(300):
        sizes = [chance.randrange(500) for _ in range(chance.randrange(1, 8))]
        room = chance.randrange(1500)
        most = fair_share(sizes, room)
        assert sum(min(size, most) for size in sizes) <= room
        assert most >= max(sizes) or sum(min(size, most + 1) for size in sizes) > room
