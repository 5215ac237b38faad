import json

import pytest

from core.admin.insight import (
    documents,
    evaluations,
    export,
    history,
    memory,
    quality,
    review,
    traces,
    turns,
)
from core.admin.insight.periods import Period
from core.admin.insight.turns import Filters
from core.admin.insight.viewer import ALL_TURNS, DOCUMENTS, Hidden, Viewer, memories_of
from core.knowledge.library import Library
from core.memory import managing
from core.store import turns as stored
from core.types import events as ev
from core.types.audience import dm_audience
from core.types.messages import Message
from tests.insight import add_turn, troubled_turn
from tests.waiting import until

WORD = "zanzibar"


def all_about_turns(viewer, turn_id):
    """Everything that the viewer can get of the turns, by where it comes from."""
    run, trace = viewer.db.run, viewer.db.run(traces.trace, viewer, turn_id)
    found = {
        "list": run(turns.listing, viewer, Filters()),
        "search": WORD * run(turns.listing, viewer, Filters(text=WORD)).total,
        "queue": run(quality.review_queue, viewer, Filters()),
        "trace": trace,
        "trace export": export.trace_as_json(viewer, trace),
        "json": export.turns_as(viewer, Filters(), "json"),
        "csv": export.turns_as(viewer, Filters(), "csv"),
        "cases": run(evaluations.saved_cases, viewer, Filters()),
        "replays": run(evaluations.replays, viewer, turn_id),
        "correction": run(review.correction_of, viewer, turn_id),
    }
    return {name: WORD in repr(value).lower() for name, value in found.items()}


@pytest.mark.parametrize("where", ["dm", "private", "shared", "closed afterwards"])
async def test_a_private_turn_shows_no_text_until_it_is_revealed(chat, viewer, where):
    visibility = "open" if where == "closed afterwards" else where
    place = None if where == "dm" else chat.channel(WORD, visibility, ["ana"])
    turn_id = await troubled_turn(chat, WORD, place)
    if where == "closed afterwards":
        await chat.assistant.place_changed(chat.channel(WORD, "private", ["ana"]))
    other = Viewer(chat.services)
    other.reveal(f"turn:{turn_id}", "slack:ana")
    await evaluations.save_case(other, turn_id, [WORD], [], "saved")
    await evaluations.replay(other, turn_id, "", f"Mention {WORD}.")
    await chat.services.work.enqueue("correct", {"turn_id": turn_id, "text": WORD, "admin": "x"})
    await until(lambda: other.db.run(review.correction_of, other, turn_id))

    assert all(all_about_turns(other, turn_id).values())
    assert not any(all_about_turns(viewer, turn_id).values())
    other.hide()
    assert not any(all_about_turns(other, turn_id).values())
    (revealed,) = chat.audited("revealed")
    assert (revealed.subject, revealed.owner) == (f"turn:{turn_id}", "slack:ana")
    assert len(chat.audited("exported")) == 3


async def test_a_private_turn_keeps_its_steps_and_scores(chat, viewer):
    trace = viewer.db.run(traces.trace, viewer, turn_id := await troubled_turn(chat, WORD))
    whole = viewer.db.run(stored.events, turn_id)
    assert [(e.type, e.at_ms) for e in trace.events] == [(e.type, e.at_ms) for e in whole]
    assert {call.name for call in trace.of(ev.ToolFinished)} == {"calculator", "tool"}
    assert trace.of(ev.Critiqued)[-1].critique.scores["grounding"] == trace.turn.score == 0.6


def test_plans_approvals_and_errors_are_withheld_too(services, viewer):
    turn_id = add_turn(services, private=True, error=WORD)
    source = ev.Evidence(kind="web", text=WORD, source=WORD, title=WORD, score=0.5)
    events = [
        ev.Planned(steps=[ev.PlanStep(title=WORD, tool=WORD, status="done")]),
        ev.ApprovalAsked(name=WORD, arguments={WORD: WORD}, call_key=WORD),
        ev.ToolStarted(name=WORD, arguments={}, status=WORD),
        ev.ToolFinished(name=WORD, arguments={}, ok=False, error=WORD, sources=[source]),
        ev.ModelCalled(purpose="answer", error=WORD),
        ev.Done(answer=ev.Answer(response=WORD, report=WORD, plan=[WORD], notices=[WORD])),
    ]
    services.db.run(stored.add_events, turn_id, [event.model_dump() for event in events])
    trace = viewer.db.run(traces.trace, viewer, turn_id)
    assert WORD not in repr(trace)
    assert (trace.events[0].steps[0].status, trace.events[3].sources[0].score) == ("done", 0.5)


@pytest.mark.parametrize("platform", ["api", "terminal", "dashboard"])
async def test_other_peoples_local_turns_are_private(assistant, viewer, platform):
    answer = await assistant.ask(Message.direct(f"hello {WORD}", "admin-2", platform))
    assert not any(all_about_turns(viewer, answer.trace_id).values())


async def test_nothing_is_done_with_a_turn_that_is_hidden(chat, viewer):
    turn_id = await troubled_turn(chat, WORD)
    with pytest.raises(Hidden):
        review.correct_route(viewer, turn_id, "direct_answer", [])
    with pytest.raises(Hidden):
        await review.correct_answer(viewer, turn_id, "Right.")
    with pytest.raises(Hidden):
        await evaluations.replay(viewer, turn_id, "", "")
    with pytest.raises(Hidden):
        await evaluations.save_case(viewer, turn_id, ["a"], [], "saved")


async def test_revealing_one_turn_reveals_no_other(services, viewer):
    first, second = (add_turn(services, private=True, question=WORD) for _ in range(2))
    viewer.reveal(f"turn:{first}")
    rows = json.loads(export.turns_as(viewer, Filters(), "json"))
    assert {row["id"]: row["question"] for row in rows} == {first: WORD, second: ""}
    viewer.reveal(ALL_TURNS)
    assert viewer.db.run(turns.listing, viewer, Filters(text=WORD)).total == 2


@pytest.mark.parametrize("how", ["shared from a DM", "its channel closed"])
async def test_an_open_turn_hides_prompts_that_quote_a_private_memory(chat, viewer, how):
    general, is_shared = chat.channel("general"), how == "shared from a DM"
    place = None if is_shared else chat.channel("travel")
    await chat.say("ana", f"My favourite island is {WORD}.", place)
    if is_shared:
        scope = await managing.scope_of(chat.services, "slack:ana")
        await managing.set_flag(chat.services, scope, chat.number_of("ana", WORD), "shared", True)
    assert WORD in await chat.prompt_for("ana", "What is my favourite island?", general)
    turn_id = chat.last_turn.id
    if not is_shared:
        assert not viewer.db.run(traces.trace, viewer, turn_id).steps_hidden
        await chat.assistant.place_changed(chat.channel("travel", "private", ["ana"]))

    assert not any(all_about_turns(viewer, turn_id).values())
    assert "favourite island" in viewer.db.run(traces.trace, viewer, turn_id).turn.question
    with pytest.raises(Hidden):
        await evaluations.replay(viewer, turn_id, "", "")


async def test_a_case_is_private_once_its_turn_has_expired(chat, viewer):
    turn_id = await troubled_turn(chat, WORD, chat.channel("general"))
    await evaluations.save_case(viewer, turn_id, ["427.5"], [], "saved")
    assert WORD in repr(viewer.db.run(evaluations.saved_cases, viewer, Filters()))
    viewer.db.run(stored.remove, [turn_id])
    assert [
        case.question for case in viewer.db.run(evaluations.saved_cases, viewer, Filters()).rows
    ] == [None]


def all_about_memories(viewer):
    run, (person,) = viewer.db.run, viewer.db.run(memory.people)
    found = {
        "facts": run(memory.memories, viewer, person, "fact"),
        "messages": run(memory.memories, viewer, person, "message"),
        "cards": run(memory.memories, viewer, person, "card"),
        "search": WORD * run(memory.memories, viewer, person, "fact", WORD).total,
        "beacons": run(memory.beacons, viewer, person),
        "beacon search": WORD * len(run(memory.beacons, viewer, person, WORD)),
        "audit": run(history.audit_log, viewer),
    }
    return {name: WORD in repr(value).lower() for name, value in found.items()}


async def test_a_channels_memories_are_private_once_it_is_not_open(chat, viewer):
    place = chat.channel(WORD)
    for key, value, text in [
        ("dog", "Rex", f"My {WORD} dog is called Rex."),
        ("dog_breed", "beagle", f"My {WORD} dog Rex is a beagle."),
        ("parrot", "Kiwi", "I have a parrot named Kiwi."),
        ("parrot_age", "nine", "My parrot Kiwi is nine."),
    ]:
        chat.taught.clear()
        await chat.tell("ana", text, key, value, place, topic=WORD)
        await chat.job("extract")
    await chat.job("consolidate")
    assert all(all_about_memories(viewer).values())

    await chat.assistant.place_changed(chat.channel(WORD, "private", ["ana"]))
    assert not any(all_about_memories(viewer).values())
    with pytest.raises(Hidden):
        await memory.correct(viewer, chat.number_of("ana", WORD), "Other words.")
    with pytest.raises(Hidden):
        await memory.forget(viewer, chat.number_of("ana", WORD))
    viewer.reveal(memories_of("slack:ben"))
    assert not any(all_about_memories(viewer).values())
    viewer.reveal(memories_of("slack:ana"))
    assert all(all_about_memories(viewer).values())


async def test_private_documents_are_neither_named_nor_found(services, viewer):
    library, text = Library(services), f"The ferry to {WORD} leaves at nine.".encode()
    await library.add_bytes(f"{WORD}.md", text, dm_audience("slack:ana"))
    await library.add_bytes("ferries.md", b"The ferry to Dover leaves at ten.")

    async def seen():
        listed = viewer.db.run(documents.listing, viewer)
        return listed.total, len(await documents.search(viewer, "When does the ferry leave?"))

    assert await seen() == (1, 1)
    with pytest.raises(Hidden):
        await documents.remove(viewer, (await library.upload(f"{WORD}.md", "dm:slack:ana")).id)
    viewer.reveal(DOCUMENTS)
    assert await seen() == (2, 2)


async def test_unanswered_questions_come_from_open_channels_by_topic(services, viewer):
    for question in ("How do I reset my VPN password?", "VPN password reset?", "Where is lunch?"):
        add_turn(services, question=question, unanswered=True)
    add_turn(services, question=WORD, unanswered=True, private=True)
    viewer.reveal(ALL_TURNS)
    topics = await quality.unanswered(viewer, Period.last(7, services.clock.now()), Filters())
    assert [len(topic) for topic in topics] == [2, 1]
    assert WORD not in repr(topics)
