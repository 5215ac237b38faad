"""What each service does that the others don't."""

import time
from typing import get_args

import pytest
from pydantic import BaseModel

from core.llm.providers import PRESETS
from core.settings.llm import Provider
from core.types.llm import ModelUnavailable, QuotaExhausted, Request
from tests.core.llm.chat import CALCULATOR, ask, long_chat, on_screen, said, with_results
from tests.servers.llm import Failure, ModelServer, Reply, call
from tests.servers.llm_rules import gemini_quota
from tests.waiting import free_port

QUESTION = ask(tools=[CALCULATOR], temperature=0.2)


class Count(BaseModel):
    total: int


@pytest.fixture
def hosted(compatible):
    return lambda provider, name, **more: compatible(
        provider=provider, model=name, api_key="k1", **more
    )


def test_every_provider_has_a_preset():
    assert set(get_args(Provider)) == set(PRESETS)


@pytest.mark.parametrize("provider", ["openai", "compatible"])
@pytest.mark.parametrize("thinking", [None, False])
async def test_model_that_takes_tools_only_on_the_responses_api(hosted, model, provider, thinking):
    models = hosted(provider, "gpt-6-astra", thinking=thinking)
    model.queue(
        Reply("Let me see.", [("calculator", {"expression": n}) for n in "12"]), "It is 42."
    )
    first = await models.complete(QUESTION)
    assert [one.arguments[-3] for one in first.message.tool_calls] == ["1", "2"]
    learning = len(model.refusals)
    items = [item async for item in models.stream(with_results(QUESTION, first))]
    assert on_screen(items) == "It is 42." and len(items) == 4
    last = model.responses_requests[-1]
    assert len(model.refusals) == learning and last["store"] is False
    assert last["input"][1]["encrypted_content"] and last["tools"][0]["strict"] is False
    assert last.get("reasoning") == ({"effort": "low"} if thinking is False else None)


async def test_responses_api_serves_schemas_images_caps_and_the_cache(hosted, model):
    models = hosted("openai", "gpt-6-pro", vision={"thinking": True})
    model.on_schema("Count", {"total": 3})
    assert (await models.structured(ask(), Count))[0].total == 3
    await models.complete(Request([said("user", "This?", images=["data:image/png;base64,AA"])]))
    assert model.responses_requests[-1]["input"][0]["content"][1]["type"] == "input_image"
    model.queue(Reply("Half", finish_reason="length"))
    assert (await models.complete(ask(max_tokens=5))).cut_short
    for _ in range(2):
        completion = await models.complete(Request(long_chat(8)))
    assert (
        completion.cached_tokens == model.usages[-1]["prompt_tokens_details"]["cached_tokens"] > 0
    )


async def test_broken_response_stream_is_tried_again(hosted, model):
    model.queue(Reply("Half an", breaks=True), "Whole.")
    assert (
        on_screen([one async for one in hosted("openai", "gpt-5.6").stream(QUESTION)]) == "Whole."
    )


async def test_gateway_without_the_responses_api_gets_tools_with_no_reasoning(hosted, model):
    model.has_responses_api = False
    await hosted("compatible", "gpt-5.6").complete(QUESTION)
    assert model.requests[-1]["reasoning_effort"] == "none"


async def test_calls_pass_between_the_two_apis_in_a_fallback(groq, model):
    with ModelServer() as other:
        models = groq(fallback={"base_url": other.openai_url, "model": "gpt-6-astra"})
        model.queue(call("calculator", expression="1"), Failure(400, "No."))
        other.queue(call("calculator", expression="2"))
        request = QUESTION
        for _ in range(3):
            request = with_results(request, completion := await models.complete(request))
        assert completion.message.content == "Hello." and len(model.refusals) == 1


@pytest.mark.parametrize(
    ("name", "effort"),
    [("gemini-2.5-flash", "none"), ("gemini-2.5-pro", "minimal"), ("gemini-3.1-pro", "low")],
)
async def test_model_that_must_think_gets_its_least_effort(hosted, model, name, effort):
    models = hosted("gemini", name, thinking=False)
    await models.complete(ask())
    model.requests.clear()
    await models.complete(ask())
    assert [body["reasoning_effort"] for body in model.requests] == [effort]


async def test_refusal_that_no_effort_cures_leaves_thinking_off(hosted, model):
    models = hosted("gemini", "gemini-2.5-flash", thinking=False)
    model.fallback = Failure(400, "Request contains an invalid argument.")
    with pytest.raises(ModelUnavailable):
        await models.complete(ask())
    model.queue("Fine.")
    await models.complete(ask())
    assert model.requests[-1]["reasoning_effort"] == "none"


@pytest.mark.parametrize("hint_seconds", [1, 40])
async def test_geminis_daily_quota_is_not_waited_for(hosted, model, hint_seconds):
    models, model.fallback = hosted("gemini", "gemini-2.5-flash"), gemini_quota("Day", hint_seconds)
    for _ in range(2):
        with pytest.raises(QuotaExhausted):
            await models.complete(ask())
    assert len(model.requests) == 1


async def test_geminis_minute_limit_is_waited_for_as_hinted(hosted, model):
    times = []
    model.refuse = lambda body: times.append(time.monotonic())
    model.queue(gemini_quota("Minute", 0.3))
    await hosted("gemini", "gemini-2.5-flash").complete(ask())
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    ("settings", "sent"), [({}, (0.6, 0.9)), ({"temperature": 0, "top_p": 0.5}, (0, 0.5))]
)
async def test_ollama_is_always_told_how_to_sample(compatible, model, settings, sent):
    await compatible(provider="ollama", **settings).complete(ask(role="reflection"))
    assert (model.requests[0]["temperature"], model.requests[0]["top_p"]) == sent


@pytest.mark.parametrize("provider", ["groq", "ollama"])
async def test_refused_connection_is_called_that(compatible, provider):
    models = compatible(provider=provider, api_key="k1", base_url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(ModelUnavailable, match="refused the connection") as caught:
        await models.complete(ask())
    assert "timeout" not in caught.value.detail
    assert "refused the connection" in (await models.check())[0][2]


async def test_https_to_a_plain_server_names_tls(compatible, model):
    [(_, ok, detail)] = await compatible(base_url=model.openai_url.replace("http", "https")).check()
    assert not ok and "TLS" in detail


async def test_localhost_can_mean_the_containers_host(compatible, model):
    models = compatible(base_url=f"http://localhost:{model.port}/v1", localhost="127.0.0.1")
    assert (await models.check())[0][1:] == (True, f"served at 127.0.0.1:{model.port}/v1")


async def test_password_in_the_address_goes_to_the_proxy(compatible, model):
    await compatible(base_url=model.openai_url.replace("//", "//me:p%40ss@")).complete(ask())
    assert model.keys == ["Basic bWU6cEBzcw=="]
