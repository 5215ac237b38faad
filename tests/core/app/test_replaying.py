import pytest

from core.admin.cases.replay import request_replay
from core.admin.cases.saving import save_case, saved_cases
from core.base.errors import CorvidError
from core.evals.agent.suite import Suite, run_suite
from core.plugin.tool import tool
from core.store import evaluations, memories, turns
from tests.servers.llm import call, prompt_text
from tests.waiting import until


@pytest.fixture
def paid():
    return []


@pytest.fixture
async def turn(start, model, paid):
    """A finished turn in an open channel that had history, instructions and a side effect."""

    @tool(side_effects=True)
    def pay_bill(bill: str) -> str:
        """Pay the electricity bill."""
        paid.append(bill)
        return "Receipt 7."

    chat = await start(places={"general": {"instructions": "Talk like a pirate."}})
    chat.services.tools.add(pay_bill)
    channel = chat.channel("general")
    model.queue("Noted.", call("pay_bill", bill="power"), "Paid, receipt 7.")
    await chat.say("ana", "My supplier is Voltaic.", channel, called=True)
    await chat.say("ana", "Pay the electricity bill", channel, called=True)
    return chat, chat.last_turn


async def replayed(services, turn_id, **changes):
    queued = await request_replay(services, turn_id, **changes)

    def ended():
        replay = services.db.run(evaluations.get_replay, queued.id)
        return replay if replay.status != "queued" else None

    return await until(ended)


async def test_replay_uses_the_recorded_world_and_changes_nothing(turn, model, paid):
    chat, record = turn
    services, posts = chat.services, len(chat.posts)
    remembered = len(services.db.run(memories.of_owners, [record.identity]))
    model.queue(call("pay_bill", bill="electricity"), "Arr, receipt 7.")
    replay = await replayed(services, record.id, model="other")
    assert (replay.status, replay.answer, replay.tools) == ("done", "Arr, receipt 7.", ["pay_bill"])
    request = model.chat_requests[-1]
    assert request["model"] == "other"
    assert all(text in prompt_text(request) for text in ("pirate", "Voltaic", "Receipt 7."))
    assert (paid, len(chat.posts)) == (["power"], posts)
    assert len(services.db.run(memories.of_owners, [record.identity])) == remembered


async def test_replay_takes_other_instructions(turn, model):
    chat, record = turn
    await replayed(chat.services, record.id, instructions="Be formal.")
    assert "Be formal." in prompt_text(model.chat_requests[-1])
    assert "pirate" not in prompt_text(model.chat_requests[-1])


async def test_a_saved_case_runs_and_loses_what_is_forgotten(turn, model, paid):
    chat, record = turn
    services = chat.services
    await save_case(services, record.id, ["receipt 7"])
    await replayed(services, record.id)
    model.queue(call("pay_bill", bill="power"), "Receipt 7, from Voltaic.")
    suite = Suite("saved", await saved_cases(services), keeps_text=False)
    report = await run_suite(services, suite, "other", lambda result: None)
    assert (report.pass_rate, report.tool_call_rate, paid) == (1, 1, ["power"])
    await services.erasure.erase([chat.said[0].ref])
    [case] = await saved_cases(services)
    assert "Voltaic" not in repr(case)
    await services.erasure.erase([record.message_ref])
    assert not await saved_cases(services)
    assert not services.db.run(evaluations.replays, record.id)
    assert [row.answer for row in services.db.run(evaluations.results, report.run_id)] == [""]
    with pytest.raises(CorvidError, match="forgotten"):
        await save_case(services, record.id, ["receipt"])


async def test_a_case_outlives_its_trace_and_a_replay_does_not(turn):
    chat, record = turn
    services = chat.services
    await save_case(services, record.id, ["receipt"])
    await replayed(services, record.id)
    services.db.run(turns.remove, [record.id])
    services.db.run(evaluations.delete_orphaned_replays)
    assert not services.db.run(evaluations.replays, record.id)
    assert await saved_cases(services)
    await services.erasure.erase([record.message_ref])
    assert not await saved_cases(services)


async def test_a_private_turn_is_refused(chat):
    await chat.say("ana", "Tell me a secret")
    with pytest.raises(CorvidError, match="private"):
        await request_replay(chat.services, chat.last_turn.id)
