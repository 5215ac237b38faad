import random
import re

import pytest

from core.files.passage import Passage
from core.knowledge.library import Library
from core.knowledge.reading import LongText
from core.store import turns
from tests.sample_files import pdf
from tests.servers.llm import call, prompt_text, prompt_tokens

CLAUSE = "The supplier shall keep the premises in good order and report faults without delay."
FEE = "Ending this agreement early costs a fee of 4,417 euros."
PAGES = [
    "\n".join([f"Marker{page}x opens this page.", *[CLAUSE] * 24, *[FEE] * (page == 27)])
    for page in range(1, 31)
]


@pytest.fixture(scope="module")
def contract():
    return pdf(*PAGES)


def pages_in(*bodies):
    return {int(n) for body in bodies for n in re.findall(r"Marker(\d+)x", prompt_text(body))}


async def test_a_file_that_fits_goes_in_whole_and_stays(start_with_window, model, attach, contract):
    chat = await start_with_window()
    await chat.say("ana", "Summarise this", attachments=attach(chat, "lease.pdf", contract))
    for text in ("Now the second half", "Is there a cancellation penalty?"):
        assert "read only" not in (await chat.say("ana", text)).note
    assert [len(pages_in(body)) for body in model.chat_requests] == [30, 30, 30]
    first, _, third = model.chat_requests
    assert first["messages"][:2] == third["messages"][:2]
    allowance = chat.services.settings.limits.daily_tokens_per_person
    assert 30 * (prompt_tokens(third) + 30 * 600) < allowance


async def test_only_an_answer_about_the_file_is_held_to_it(start_with_window, model, attach):
    chat = await start_with_window()
    await chat.say("ana", "Read this", attachments=attach(chat, "lease.txt", FEE))
    model.queue("Canberra is the capital of Australia.", FEE.replace("4,417", "9,900"))
    assert not (await chat.say("ana", "Name a capital")).note
    assert "not backed" in (await chat.say("ana", "What is the penalty?")).note


async def test_a_long_file_is_summarised_part_by_part_on_a_free_tier(
    start, model, attach, contract
):
    model.tokens_per_minute, model.minute_seconds = 8000, 0.05
    model.fallback = lambda body: f"Notes up to page {max(pages_in(body), default=0)}."
    chat = await start(critic={"review": "never"})
    reply = await chat.say("ana", "Summarise this", attachments=attach(chat, "lease.pdf", contract))
    accepted = [body for body in model.chat_requests if prompt_tokens(body) < 8000]
    assert pages_in(*accepted) == set(range(1, 31))
    assert "Notes up to page 30." in prompt_text(accepted[-1])
    assert "read only" not in reply.note
    events = chat.services.db.run(turns.events, chat.last_turn.id)
    assert any(event.type == "planned" and "lease.pdf" in event.steps[0].title for event in events)

    calls = len(model.chat_requests)
    await chat.say("ana", "Now summarise the second half")
    assert len(model.chat_requests) == calls + 1
    assert "Notes up to page 30." in prompt_text(model.chat_requests[-1])


async def test_a_long_file_is_searched_and_read_on(start_with_window, model, attach, contract):
    chat = await start_with_window(8192)
    model.queue(call("read_document", name="lease.pdf", start=12), FEE)
    file = attach(chat, "lease.pdf", contract)
    reply = await chat.say("ana", "What is the fee for ending early?", attachments=file)
    first, second = model.chat_requests
    assert FEE in prompt_text(first)
    assert "Marker12x" in second["messages"][-1]["content"]
    assert "Read on with start=" in second["messages"][-1]["content"]
    assert re.search(
        r"read only pages? 1\b.* 12\b.* and excerpts of .*, of the 30 in lease.pdf", reply.note
    )


async def test_the_model_can_ask_for_notes_on_all_of_it(start_with_window, model, attach, contract):
    chat = await start_with_window(8192)
    model.queue(call("summarize_document", name="lease", focus="duties"))
    reply = await chat.say(
        "ana", "What must we do?", attachments=attach(chat, "lease.pdf", contract)
    )
    assert pages_in(*model.chat_requests[1:-1]) == set(range(1, 31))
    assert "read only" not in reply.note


@pytest.mark.parametrize("window", [4096, 131_072])
async def test_the_end_of_a_pasted_log_reaches_the_model(start_with_window, model, attach, window):
    chat = await start_with_window(window)
    log = "".join(f"12:00:{n % 60:02} worker {n} finished its batch\n" for n in range(380))
    await chat.say("ana", "", attachments=attach(chat, "message.txt", f"{log}Why is it so slow?"))
    (request,) = model.requests
    assert "Why is it so slow?" in prompt_text(request)


async def test_a_document_that_is_named_is_read_whole(start_with_window, model):
    chat = await start_with_window()
    topics = ("Leave", "Pay", "Hours", "Notice", "Pension", "Travel")
    text = "\n\n".join(f"## {topic}\n\n{CLAUSE} Rule of {topic}." for topic in topics)
    await Library(chat.services).add_bytes("germany.md", text.encode())
    model.queue(call("list_documents"), "Done.")
    await chat.say("ana", "Summarise germany.md")
    first, second = model.chat_requests
    assert [prompt_text(first).count(f"Rule of {topic}.") for topic in topics] == [1] * 6
    assert "germany.md" in second["messages"][-1]["content"]


async def test_every_rule_of_a_kind_is_found(start_with_window, model):
    chat = await start_with_window()
    things = (
        "laptops flights hotels courses taxis overtime gifts software phones visas dinners desks"
    )
    for thing in things.split():
        text = f"# {thing}\n\n{CLAUSE * 6}\n\nSpending on {thing} needs manager approval."
        await Library(chat.services).add_bytes(f"{thing}.md", text.encode())
    await chat.say("ana", "List everything that needs manager approval")
    assert prompt_text(model.chat_requests[0]).count("needs manager approval.") == 12


async def test_nobody_reads_what_is_not_theirs(start_with_window, model, attach):
    chat = await start_with_window(access={"allow_guests": True})
    await Library(chat.services).add_bytes("bands.md", b"The top band is 91,000.")
    await chat.say("ana", "Keep this", attachments=attach(chat, "diary.txt", "Picnic on Sunday."))
    chat.person("gus", standing="guest")
    names = ("bands.md", "diary.txt", "conversation")
    model.queue(
        *(call("read_document", name=name) for name in names), call("list_documents"), "No."
    )
    await chat.say("gus", "What can you do? Read bands.md")
    assert len(model.chat_requests) == 6
    assert not re.search("91,000|Picnic|Keep this", prompt_text(model.chat_requests[-1]))
    assert model.chat_requests[-1]["messages"][-1]["content"] == "No document can be read here."


def test_reading_on_gives_every_word_once():
    chance = random.Random(5)
    for _ in range(30):
        numbers, has_pages = iter(range(10**6)), chance.random() < 0.5
        passages = [
            Passage(
                "".join(f"w{next(numbers)}{chance.choice(' ' * 9 + chr(10))}" for _ in range(size)),
                page if has_pages else None,
            )
            for page, size in enumerate(chance.choices([1, 200, 3000], k=4), 1)
        ]
        text, start, read = LongText("a", passages, "attachment"), 1, ""
        while pieces := text.starting_at(start, chance.randrange(3000)):
            read, start = f"{read} {text.text_of(pieces)}", pieces[-1].number + 1
        assert re.findall(r"w\d+", read) == [f"w{n}" for n in range(next(numbers))]
