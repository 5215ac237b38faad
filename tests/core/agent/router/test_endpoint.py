import pytest

from tests.servers.llm import Failure, Reply

RAIN = "Will it rain in Cork?"
WIKIPEDIA = {"decision": "needs_search", "tools": ["made_up", "wikipedia"]}


@pytest.fixture
def tuned(make_services, model):
    def make(**settings):
        own = {"base_url": model.openai_url, "model": "test-model", "timeout_seconds": 30}
        return make_services(router=own | settings)

    return make


async def test_a_fine_tuned_model_takes_the_routers_place(route, tuned, model):
    model.queue(WIKIPEDIA)
    decided = await route(RAIN, after="hello", services=tuned(api_key="router-key"))
    assert decided.tools == ["wikipedia"]
    assert [one["content"] for one in model.requests[0]["messages"][1:]] == ["hello", RAIN]
    assert model.keys == ["router-key"]


@pytest.mark.parametrize(
    "reply", ["no idea", "", {"decision": "dance"}, {"decision": "needs_search", "tools": ["x"]}]
)
async def test_nonsense_falls_back(route, tuned, model, reply):
    model.queue(reply)
    assert (await route(RAIN, services=tuned())).tools[0] == "weather"


async def test_a_slow_model_falls_back(route, tuned, model):
    model.queue(Reply('{"decision": "direct_answer"}', delay=1))
    assert (await route(RAIN, services=tuned(timeout_seconds=0.05))).tools[0] == "weather"


async def test_a_model_that_is_away_is_left_alone_for_a_while(route, tuned, model, clock):
    services = tuned()
    model.queue(Failure(503, "Loading."), WIKIPEDIA)
    assert (await route(RAIN, services=services)).tools[0] == "weather"
    assert (await route(RAIN, services=services)).tools[0] == "weather"
    assert len(model.requests) == 1
    clock.advance(minutes=1)
    assert (await route(RAIN, services=services)).tools == ["wikipedia"]
