import time

import pytest

from core.types.llm import ModelUnavailable, QuotaExhausted, Request
from tests.core.llm.chat import (
    CALCULATOR,
    LARGE,
    SMALL,
    ask,
    long_chat,
    models_called,
    on_screen,
    with_results,
)
from tests.servers.llm import Failure, Reply, call, prompt_text, prompt_tokens
from tests.waiting import free_port

TOO_LARGE = Failure(
    413,
    "Request too large for model on tokens per minute (TPM): Limit 8000, Requested 8600",
    "rate_limit_exceeded",
)
DAY_USED_UP = Failure(
    429,
    "Rate limit reached on tokens per day (TPD): Limit 200000, Used 199900, Requested 500.",
    "rate_limit_exceeded",
    retry_after=45,
)


def refusing(name, failure):
    return lambda body: failure if body["model"] == name else None


async def test_passing_failures_are_retried(models, model):
    model.queue(Failure(500), Failure(503), Failure(429, "Slow down"), "Back.")
    assert (await models.complete(ask())).message.content == "Back."
    assert len(set(models_called(model))) == 1


async def test_retry_after_is_obeyed(models, model):
    times = []
    model.refuse = lambda body: times.append(time.monotonic())
    model.queue(Failure(429, "Slow down", retry_after=0.3))
    await models.complete(ask())
    assert times[1] - times[0] >= 0.3


async def test_fallback_follows_five_retries_and_then_comes_sooner(groq, model):
    models, model.refuse = groq(), refusing(LARGE, Failure(500))
    assert (await models.complete(ask())).model == SMALL
    await models.complete(ask())
    assert models_called(model) == [LARGE] * 6 + [SMALL, LARGE, SMALL]
    assert models.health() == (True, f"{SMALL} stands in. Groq is not answering right now.")


async def test_health_follows_the_latest_call(models, model):
    model.fallback = Failure(502)
    with pytest.raises(ModelUnavailable, match="not answering"):
        await models.complete(ask())
    assert not models.health()[0]
    model.queue("Back.")
    await models.complete(ask())
    assert models.health()[0]


async def test_closed_port_is_named_in_the_detail(compatible):
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(ModelUnavailable) as caught:
        await compatible(base_url=f"http://me:hunter2@{address}/v1").complete(ask())
    assert address in caught.value.detail and "hunter2" not in caught.value.detail


async def test_silent_server_is_not_asked_again(compatible, model):
    model.fallback = Reply("Late.", delay=600)
    with pytest.raises(ModelUnavailable, match="in time"):
        await compatible(timeout_seconds=0.3).complete(ask())
    assert len(model.requests) <= 1


async def test_retired_model_falls_back_without_retries(groq, model):
    await groq(model="llama-3.3-70b-versatile").complete(ask())
    assert models_called(model) == ["llama-3.3-70b-versatile", SMALL]


async def test_broken_stream_voids_what_was_shown(models, model):
    model.queue(Reply("Half an ans", breaks=True), "A whole answer.")
    items = [item async for item in models.stream(ask())]
    assert items[0].text == "Half "
    assert on_screen(items) == items[-1].message.content == "A whole answer."


async def test_refused_key_appears_nowhere(groq, model, caplog):
    model.valid_keys = set()
    with pytest.raises(ModelUnavailable, match="refused the API key") as caught:
        await groq().complete(ask())
    assert "gsk_one" not in f"{caught.getrepr(style='native')}{caught.value.detail}{caplog.text}"


async def test_long_rate_limit_sends_a_waiting_person_to_the_fallback(groq, model):
    models, model.refuse = groq(), refusing(LARGE, Failure(429, "Slow down", retry_after=50))
    await models.complete(ask())
    await models.complete(ask())
    assert models_called(model) == [LARGE, SMALL, SMALL]


async def test_daily_quota_moves_to_the_fallback_and_then_runs_out(groq, model):
    models, model.refuse = groq(), refusing(LARGE, DAY_USED_UP)
    assert (await models.complete(ask())).model == SMALL
    assert models.quota_left() == 0 and models.quota_left("fallback") > 0.9
    assert models.profile().daily_tokens == 200_000
    model.fallback = DAY_USED_UP
    with pytest.raises(QuotaExhausted):
        await models.complete(ask(priority="background"))
    assert models_called(model) == [LARGE, SMALL, SMALL]


async def test_413_shrinks_the_answer_cap_and_keeps_the_history(groq, model):
    model.tokens_per_minute = 8000
    messages = long_chat(3)
    completion = await groq().complete(Request(messages, max_tokens=16_000))
    assert completion.prompt == messages
    assert models_called(model) == [LARGE, LARGE]


async def test_413_trims_a_long_history_and_the_limit_is_remembered(groq, model):
    model.tokens_per_minute, model.minute_seconds = 8000, 0.05
    models, messages = groq(), long_chat(40)
    await models.complete(Request(messages))
    await models.complete(Request(messages))
    assert [failure.status for failure in model.refusals] == [413]
    assert "question 39" in prompt_text(model.requests[1])
    assert prompt_tokens(model.requests[1]) > 4000
    assert len(messages) == 82


async def test_413_on_a_fresh_chat_uses_the_fallback(groq, model):
    model.refuse = refusing(LARGE, TOO_LARGE)
    assert (await groq().complete(Request(long_chat(1)))).prompt == long_chat(1)
    assert models_called(model) == [LARGE, LARGE, SMALL]  # the second without a cap


@pytest.mark.parametrize("max_tokens", [None, 100, 2000])
async def test_lasting_413_names_the_limit_and_nothing_is_resent(models, model, max_tokens):
    model.fallback = TOO_LARGE
    with pytest.raises(ModelUnavailable, match="8,000 tokens per minute"):
        await models.complete(Request(long_chat(1), max_tokens=max_tokens))
    assert len({str(body) for body in model.requests}) == len(model.requests)
    assert all("question 0" in prompt_text(body) for body in model.requests)


async def test_overflow_trims_and_the_window_is_remembered(models, model):
    await models.measure()
    model.context_limit = 2000
    for _ in range(2):
        completion = await models.complete(Request(long_chat(20)))
    assert len(model.refusals) == 1
    assert completion.prompt[-3:] == long_chat(20)[-3:]


async def test_overflow_that_names_no_size_trims_too(models, model):
    model.queue(Failure(400, "Please reduce the length of the messages."))
    await models.complete(Request(long_chat(6)))
    assert prompt_tokens(model.requests[1]) < prompt_tokens(model.requests[0])


@pytest.mark.parametrize("reply", [call("calculator", expression=7), call("abacus", beads=7)])
async def test_tool_call_that_groq_refused_reaches_our_own_checks(groq, model, reply):
    model.queue(reply)
    [made] = (await groq().complete(ask(tools=[CALCULATOR]))).message.tool_calls
    assert made.name == reply.calls[0][0] and made.arguments.endswith(": 7}")


async def test_forced_answer_that_calls_a_tool_is_asked_again_in_words(groq, model):
    models, request = groq(), ask(tools=[CALCULATOR])
    model.queue(call("calculator", expression="6*7"), call("calculator", expression="1"), "42.")
    history = with_results(request, await models.complete(request)).messages
    assert (await models.complete(Request(history))).message.content == "42."
    assert "42" in prompt_text(model.requests[-1])
    assert not any("tool_calls" in message for message in model.requests[-1]["messages"])
