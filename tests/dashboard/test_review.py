"""The review queue, and what correcting an answer does."""

import csv
import io
import json
from datetime import timedelta

import pytest

from core.admin.cases.saving import saved_cases
from core.admin.insight import export, review
from core.admin.insight.turns import Filters
from core.admin.insight.viewer import Viewer
from core.evals.agent.suite import Suite, run_suite
from core.knowledge.library import Library
from core.types.outlet import Undeliverable
from tests.insight import add_turn
from tests.servers.llm import prompt_text
from tests.waiting import until

QUESTION = "How many days of paid holiday do we get?"
RIGHT = "Everyone gets 31 days, since the merger."


async def wrong_answer(chat, answer="Everyone has 28 days of paid holiday a year [1]."):
    handbook = b"# Holidays\n\nEveryone has 28 days of paid holiday a year."
    await Library(chat.services).add_bytes("handbook.md", handbook)
    chat.model.queue(answer)
    return await chat.say("ana", QUESTION, chat.channel("help"))


async def correct(tab, turn_id, text=RIGHT, **fields):
    await tab.open("traces", turn=turn_id)
    await tab.act("correct_answer", "Post correction", The=text, **fields)

    async def has_ended():
        return "waiting" not in await tab.run()

    await until(has_ended)
    return tab.text


@pytest.mark.parametrize("citation", [" [1]", ""])
async def test_an_unsupported_answer_from_documents_is_queued(tab, chat, citation):
    await wrong_answer(chat, f"Contractors in Lisbon earn 45 sabbatical weeks{citation}.")
    assert chat.last_turn.grounded is False
    assert QUESTION in await tab.open("quality", tab="Review queue")


async def test_a_dislike_queues_a_reviewed_answer_again(tab, chat):
    post = await wrong_answer(chat)
    await tab.open("traces", turn=chat.last_turn.id)
    await tab.press("Mark reviewed")
    await chat.press("ana", post, "👎")
    assert QUESTION in await tab.open("quality", tab="Review queue")


async def test_the_queue_ignores_the_period(tab, services, clock):
    add_turn(services, question=QUESTION, feedback=-1, created_at=clock.now() - timedelta(days=9))
    assert QUESTION in await tab.open("quality", tab="Review queue", period="24 hours")


async def test_a_correction_in_chat_says_whom_it_serves_and_can_be_the_teams(tab, chat, model):
    await tab.open("chat")
    await tab.say(QUESTION)
    await chat.settle()
    await tab.run()
    turn_id = tab.app.feedback[0].key.removeprefix("thumb_")
    assert "It serves only admin." in await correct(tab, turn_id)
    assert "merger" not in await chat.prompt_for("ben", QUESTION)
    assert "It serves the whole team." in await correct(tab, turn_id, Make=True)
    assert "merger" in await chat.prompt_for("ben", QUESTION)
    assert RIGHT in await tab.open("chat") and "Corrected by an admin" in tab.text
    await correct(tab, turn_id, Make=False)
    assert "merger" not in await chat.prompt_for("cat", QUESTION)


@pytest.mark.parametrize(
    ("can_post", "outcome"), [(True, "posted as a new message"), (False, "nothing could be posted")]
)
async def test_a_refused_edit_is_reported(tab, chat, can_post, outcome):
    await wrong_answer(chat)
    chat.posts.clear()
    chat.faults += [] if can_post else [(Undeliverable("It is archived."), False)]
    shown = await correct(tab, chat.last_turn.id)
    assert outcome in shown and "Unknown message." in shown and "now shows" not in shown
    assert [post.text for post in chat.posts] == [RIGHT] * can_post


async def test_a_correction_waits_in_sight_while_corvid_is_stopped(new_tab, services):
    await (tab := new_tab()).open("traces", turn=(turn_id := add_turn(services)))
    await tab.act("correct_answer", "Post correction", The=RIGHT)
    (tab := new_tab()).app.session_state["correct_answer_0"] = True
    assert "waiting to be applied" in await tab.open("traces", turn=turn_id)
    assert tab.app.text_area[0].value == RIGHT


async def test_an_export_has_both_answers(chat):
    await chat.press("ana", await wrong_answer(chat), "👎")
    await review.correct_answer(viewer := Viewer(chat.services), chat.last_turn.id, RIGHT)
    await until(lambda: chat.last_turn.corrected)
    sheet = io.StringIO(export.turns_as(viewer, Filters(), "csv").decode("utf-8-sig"))
    for row in (*csv.DictReader(sheet), *json.loads(export.turns_as(viewer, Filters(), "json"))):
        assert "28 days" in row["answer"] and row["correction"] == RIGHT
        assert (str(row["feedback"]), str(row["corrected"])) == ("-1", "True")


async def test_a_corrected_answer_is_saved_once_and_its_case_passes(tab, chat, model):
    await wrong_answer(chat)
    await correct(tab, chat.last_turn.id)
    for phrase in ("30 days", "31 days"):
        await tab.act("save_as_case", "Save case", A=phrase)
    model.fallback = lambda body: RIGHT if RIGHT in prompt_text(body) else "It is 28 days."
    suite = Suite("saved", await saved_cases(chat.services), keeps_text=False)
    report = await run_suite(chat.services, suite, "test-model", lambda _: None)
    assert (report.cases, report.passed) == (1, 1)

    model.fallback = "It is 28 days."
    await run_suite(chat.services, suite, "test-model", lambda _: None)
    failed = (await tab.open("quality", tab="Evaluations")).partition("Failed on test-model")[2]
    assert QUESTION in failed.partition("Since the last")[0]


async def test_a_trace_shows_its_room_and_that_the_asker_was_warned(tab, chat):
    await wrong_answer(chat, "Everyone has 45 days of paid holiday a year [1].")
    shown = await tab.open("traces", turn=chat.last_turn.id)
    assert "the asker was warned" in shown and "not backed by its sources" in shown
    assert "Passages" in shown and "kept for tools" in shown
