import pytest

from core.llm.checks import check_role
from tests.core.llm.chat import LARGE, models_called
from tests.servers.llm import Failure, call


@pytest.mark.parametrize("name", ["test-model", "gpt-6-astra"])
async def test_check_calls_a_tool_and_returns_its_result(compatible, model, name):
    model.models.append(name)
    model.queue(call("open_locker", number=17))
    _, ok, detail = await check_role(compatible(model=name), "action")
    assert ok and "called a tool" in detail
    assert model.requests[-1]["messages"][-1]["role"] == "tool"


async def test_model_that_refuses_tools_fails_though_it_has_a_fallback(groq, model):
    model.refuse = lambda body: "tools" in body and Failure(400, "It does not support tools")
    name, ok, detail = await check_role(groq(), "action")
    assert (name, ok) == (f"{LARGE} (action, reasoning)", False) and "tool calls" in detail
    assert models_called(model) == [LARGE]
    assert (await check_role(groq(), "reflection"))[1]


async def test_model_that_chooses_words_passes_with_a_note(compatible):
    _, ok, detail = await check_role(compatible(), "action")
    assert ok and "without calling" in detail


@pytest.mark.parametrize(("keys", "ok"), [("good", True), ("good,bad", False)])
async def test_anthropics_keys_are_not_tried_on_its_list_of_models(compatible, model, keys, ok):
    model.lists_to_bearer, model.valid_keys = False, {"good"}
    assert (await check_role(compatible(provider="anthropic", api_key=keys), "action"))[1] is ok


async def test_role_that_is_not_set_says_so(compatible):
    _, ok, detail = await check_role(compatible(), "vision")
    assert not ok and "llm.vision" in detail
