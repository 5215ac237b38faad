"""How much a request may hold, and what happens to one that holds more."""

import pytest

from core.llm import model_state
from core.llm.tokens import prompt_tokens
from core.types.llm import PromptTooLong, Request
from tests.core.llm.chat import ask, long_chat, on_screen, said
from tests.servers.llm import Failure, Reply
from tests.waiting import free_port

LONG_ANSWER = Reply("word " * 2400, chunks=["word " * 2400])  # 3,000 tokens


@pytest.mark.parametrize("api", ["vllm", "openrouter", "llama.cpp", "lm studio", "ollama"])
async def test_each_kind_of_server_is_asked_for_the_window_in_force(compatible, model, api):
    model.window_api, model.context_limit = api, 100_000
    model.loaded = {"test-model"} if api == "lm studio" else set()
    assert (await compatible().measure()).context_limit == 92_000
    assert model.requests == []


async def test_groq_tells_its_window_and_then_its_allowance(groq, model):
    models, model.context_limit, model.tokens_per_minute = groq(), 50_000, 8000
    assert (await models.measure()).context_limit == 46_000
    await models.complete(ask())
    for role in ("action", "reflection"):
        profile = await models.measure(role)
        assert (profile.context_limit, profile.daily_tokens) == (7360, 200_000)


async def test_configured_limit_wins_over_the_reported_window(compatible, model):
    model.context_limit = 20_000
    for limit in (5000, 60_000):
        assert (await compatible(context_limit=limit).measure()).context_limit == limit


async def test_server_that_does_not_tell_gets_its_providers_default(compatible, model):
    model.window_api = None
    assert (await compatible().measure()).context_limit == 32_768
    closed = f"http://127.0.0.1:{free_port()}/v1"
    assert (await compatible(provider="ollama", base_url=closed).measure()).context_limit == 4096


async def test_window_is_asked_again_once_the_model_is_loaded(compatible, model):
    models, model.window_api, model.context_limit = compatible(), "lm studio", 10_000
    await models.complete(ask())
    assert (await models.measure()).context_limit == 9200


async def test_server_restarted_with_a_smaller_window_is_noticed(compatible, model, monkeypatch):
    monkeypatch.setattr(model_state, "WINDOW_SECONDS", 0)
    models, model.window_api = compatible(provider="ollama"), "ollama"
    assert (await models.complete(Request(long_chat(40)))).trimmed_tokens == 0
    model.context_limit = 4096
    completion = await models.complete(Request(long_chat(40)))
    assert completion.trimmed_tokens == prompt_tokens(long_chat(40)) - prompt_tokens(
        completion.prompt
    )
    assert completion.trimmed_tokens > 0 and model.refusals == []


@pytest.mark.parametrize("window", [1024, 4096, 131_072])
async def test_prompt_limit_is_exactly_what_goes_untrimmed(compatible, model, window):
    models, model.context_limit = compatible(), window
    fitting = "word" * ((await models.measure()).prompt_limit - 4)
    assert (await models.complete(ask(fitting))).trimmed_tokens == 0
    assert (await models.complete(ask(fitting + "word"))).trimmed_tokens > 0


async def test_caller_that_forbids_trimming_is_told_the_room(groq, model):
    models, model.tokens_per_minute = groq(), 8000
    with pytest.raises(PromptTooLong) as caught:
        await models.complete(Request(long_chat(60), may_trim=False))
    assert 5000 < caught.value.prompt_limit <= models.profile().prompt_limit


@pytest.mark.parametrize(("allowance", "calls"), [(None, 1), (8000, 2)])
async def test_long_answer_outlasts_groqs_default_cap(groq, model, allowance, calls):
    model.tokens_per_minute, model.minute_seconds, model.obeys_cap = allowance, 0.05, True
    models = groq()
    await models.complete(ask())
    model.fallback = LONG_ANSWER
    items = [item async for item in models.stream(ask())]
    assert on_screen(items) == items[-1].message.content == LONG_ANSWER.text
    assert len(model.usages) == 1 + calls and not items[-1].cut_short


async def test_reasoning_that_fills_the_default_cap_gets_a_larger_one(groq, model):
    models, model.tokens_per_minute, model.minute_seconds = groq(), 8000, 0.05
    await models.complete(ask())
    model.fallback = Reply("Four.", reasoning="Hmm. " * 2000)
    assert (await models.complete(ask())).message.content == "Four."


async def test_cut_answer_is_kept_when_the_second_try_fails(groq, model):
    models, model.tokens_per_minute, model.minute_seconds = groq(), 8000, 0.05
    await models.complete(ask())
    model.queue(LONG_ANSWER, Failure(400, "No."))
    items = [item async for item in models.stream(ask())]
    assert items[-1].cut_short and on_screen(items) == items[-1].message.content != ""


@pytest.mark.parametrize(
    ("provider", "settings", "cached_price", "exempt"),
    [("groq", {}, 5, True), ("openai", {}, 1, False), ("vllm", {"cached_price": 2}, 2, False)],
)
async def test_cached_tokens_count_as_their_provider_counts_them(
    make_services, model, provider, settings, cached_price, exempt
):
    url = model.url if provider == "groq" else model.openai_url
    llm = {"provider": provider, "base_url": url, "api_key": "k1", "model": "test-model"}
    services = make_services(llm=llm | settings | {"input_price": 10})
    first = await services.models.complete(Request(long_chat(8), identity="ada"))
    again = await services.models.complete(Request(long_chat(9), identity="ada"))
    assert first.cached_tokens == 0 and again.cached_tokens > 1800
    fresh = again.prompt_tokens - again.cached_tokens
    assert again.cost_usd == pytest.approx((fresh * 10 + again.cached_tokens * cached_price) / 1e6)
    total = sum(usage["total_tokens"] for usage in model.usages)
    assert await services.budget.spent(["ada"]) == total - again.cached_tokens * exempt


async def test_groqs_cached_tokens_leave_the_minute_free(groq, model):
    models, model.tokens_per_minute = groq(), 8000
    for _ in range(6):
        await models.complete(Request(long_chat(12)))  # 3,200 tokens each
    assert len({body["model"] for body in model.requests}) == 1 and model.refusals == []


async def test_openai_gets_one_cache_key_for_a_conversation(compatible, model):
    models = compatible(provider="openai", api_key="k1")
    for messages in (long_chat(1), long_chat(2), [said("system", "Extract facts.")]):
        await models.complete(Request(messages))
    first, second, other = (body["prompt_cache_key"] for body in model.requests)
    assert first == second != other


async def test_claude_behind_a_gateway_is_told_what_to_cache(compatible, model):
    await compatible(model="anthropic/claude").complete(Request(long_chat(2)))
    marked = ["cache_control" in str(message) for message in model.requests[0]["messages"]]
    assert marked == [True, False, False, False, True, False]
