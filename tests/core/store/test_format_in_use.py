"""A database that the first release was killed in the middle of using.

It holds facts and a card, an attachment, uploads, a correction, saved cases, controls, reminders,
and work that was waiting or half done.
"""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from core.app.assistant import Assistant
from core.knowledge.library import Library
from core.store.documents import Document
from core.store.evaluations import Replay, SavedCase
from core.store.restore import restore
from core.store.turns import TurnRecord
from tests.learning import LearningChat
from tests.servers.llm import call, prompt_text
from tests.stored import rows
from tests.waiting import until

IN_USE = Path(__file__).parents[2] / "fixtures" / "format-0001-in-use.db"


@pytest.fixture
async def chat(services, model, clock):
    clock.set(datetime(2026, 12, 1, 12, 2, tzinfo=UTC))  # just after it was killed
    restore(services.settings, IN_USE)
    chat = LearningChat(assistant := Assistant(services), model)
    chat.general, chat.hr = chat.channel("general"), chat.channel("hr", "private", ["ada"])
    async with assistant.running():
        await chat.settle()
        await until(lambda: rows(services, Replay)[0].status == "done")
        yield chat


async def prompt(chat, who, text, place=None):
    await chat.say(who, text, place)
    return prompt_text(chat.model.chat_requests[-1])


def answers(chat):
    return {turn.question: turn.answer for turn in rows(chat.services, TurnRecord)}


async def test_its_work_goes_on_and_all_that_it_held_is_used(chat, model, clock):
    assert {turn.status for turn in rows(chat.services, TurnRecord)} == {"done"}
    assert {post.address.user_id for post in chat.posts} == {"ed", "fy", "gil"}
    resumed = [body["messages"][-1] for body in model.chat_requests]
    assert any(last["role"] == "tool" and "42" in last["content"] for last in resumed)

    assert "The lease ends in March" in await prompt(chat, "bo", "When does it end?")
    in_general = await prompt(chat, "zed", "Where do I park?", chat.general)
    assert "Wexcombe" in in_general and "Answer briefly." in in_general
    assert "Halloumix" in await prompt(chat, "ada", "Who sets the top pay band?")
    assert "Halloumix" not in await prompt(chat, "zed", "Who sets the top pay band?")
    model.queue(call("query_tables", sql="SELECT sum(count) FROM orders"))
    assert "| 42 |" in await prompt(chat, "zed", "How many items were ordered in all?")
    await chat.command("ana", "memory", "export")
    assert b"Zorblax" in chat.posts[-1].versions[-1].file.data

    clock.advance(days=1)
    await until(lambda: any("water the fern" in post.text for post in chat.posts))


async def test_each_thing_is_erased_to_the_bytes_and_the_rest_stays(chat):
    for who, request, word in [
        ("ana", "Zorblax", "Zorblax"),
        ("ana", "peanuts", "peanut"),
        ("bo", "lease.txt", "Grimsditch"),
    ]:
        assert chat.on_disk(word)
        await chat.command(who, "forget", request)
        assert not chat.on_disk(word)
    assert chat.texts("ana", "fact") == ["My dog is called Rex.", "I work as a nurse."]
    assert "Who says so?" in answers(chat)

    for name, word in [("canteen.md", "Marzipanov"), ("orders.csv", "bolts")]:
        await Library(chat.services).remove(rows(chat.services, Document, Document.source == name))
        assert not chat.on_disk(word)
    assert answers(chat)["Write a haiku"] == "Leaves fall slowly."
    assert [one.case["question"] for one in rows(chat.services, SavedCase)] == ["Write a haiku"]
