import json

import pytest
from sqlmodel import select

from core.agent.router.training import lessons, train
from core.base.errors import CorvidError
from core.store import turns
from core.store.audit import AuditEvent
from core.types.messages import Message
from tests.servers.llm import call

JARGON = "Is the kraken awake?"


@pytest.fixture
def ask(assistant, services):
    async def run(text, **changes):
        answer = await assistant.ask(Message.direct(text, "ana"))
        services.db.run(turns.change, answer.trace_id, {"private": False} | changes)

    return run


def reveals(session):
    return len(session.exec(select(AuditEvent).where(AuditEvent.action == "revealed")).all())


async def test_private_turns_are_left_out_unless_revealed_and_that_is_audited(ask, services):
    await ask("Tell me a joke")
    await ask("I am planning a surprise picnic.", private=True)
    assert [one.text for one in await lessons(services, reveal=False)] == ["Tell me a joke"]
    assert services.db.run(reveals) == 0
    assert len(await lessons(services, reveal=True)) == 2
    assert services.db.run(reveals) == 1


async def test_only_turns_that_went_well_teach(ask, services):
    await ask("Tell me a joke", feedback=-1)
    await ask("Tell me a story", status="failed")
    await ask("Tell me a riddle", erased=True)
    await ask("Will it rain in Cork?")  # offered the weather, and did not use it
    with pytest.raises(CorvidError, match="no traces or corrections"):
        await train(services, await lessons(services, reveal=False))


async def test_export_writes_the_tools_used_in_chat_format(ask, model, corvid):
    model.queue(call("calculator", expression="6*7"), "42")
    await ask("What is 6*7?")
    (line,) = corvid("router", "export").stdout.splitlines()
    system, user, reply = json.loads(line)["messages"]
    assert "calculator" in system["content"]
    assert user == {"role": "user", "content": "What is 6*7?"}
    assert json.loads(reply["content"])["tools"] == ["calculator"]


async def test_a_running_router_learns_a_correction(ask, route, corvid):
    assert "search_docs" not in (await route(JARGON)).tools
    await ask(JARGON, route_correction={"decision": "needs_search", "tools": ["search_docs"]})
    assert json.loads(corvid("router", "train", "--json").stdout) == {"traces": 0, "corrections": 1}
    assert (await route("is the kraken awake yet")).tools[0] == "search_docs"
    assert (await route("Will it rain in Cork?")).tools[0] == "weather"
