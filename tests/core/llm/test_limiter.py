import asyncio
import time

import pytest

from core.llm.engine import Fault
from core.llm.limiter import Limiter
from core.llm.rate_windows import Window, parse_duration, retry_after
from core.llm.targets import Endpoint
from tests.core.llm.chat import LARGE, ask, models_called
from tests.servers.llm import Failure


def headers(remaining, reset, limit=8000, unit="tokens"):
    values = {"limit": limit, "remaining": remaining, "reset": reset}
    return {f"x-ratelimit-{name}-{unit}": str(value) for name, value in values.items()}


def new_limiter(provider="groq"):
    return Limiter(Endpoint(provider, "", 1, ("key",), ()))


async def limiter_told(*told, **more):
    limiter = new_limiter()
    async with limiter.admit(1, "waiting", "") as ticket:
        ticket.observe(headers(*told, **more))
    return limiter


async def enter(limiter, order, tokens, priority, identity):
    async with limiter.admit(tokens, priority, identity):
        order.append(identity)
        await asyncio.sleep(0)


@pytest.mark.parametrize("keys", ["gsk_one", "gsk_one,gsk_two"])
async def test_calls_wait_before_a_429_and_not_after(groq, model, keys):
    model.tokens_per_minute, model.minute_seconds = 8000, 0.4
    models = groq(groq_api_key=keys)
    for _ in range(2):
        await models.complete(ask())
    await asyncio.gather(*(models.complete(ask("word " * 2000)) for _ in range(8)))
    assert model.refusals == []
    assert set(models_called(model)) == {LARGE}


async def test_short_question_passes_a_long_run_on_the_free_tier(groq, model):
    model.tokens_per_minute = 8000
    models, step = groq(), ask("word " * 3200, priority="long")
    await models.complete(step)
    research = asyncio.create_task(models.complete(step))
    await asyncio.sleep(0)
    assert (await models.complete(ask())).model == LARGE
    assert not research.done() and model.refusals == []
    assert models.profile().daily_tokens == 200_000
    research.cancel()


async def test_calls_start_by_priority_and_people_take_turns():
    limiter, order = await limiter_told(0, "200ms"), []
    queued = [
        ("background", "job"),
        ("long", "report"),
        *[("waiting", "ann")] * 3,
        ("waiting", "bo"),
    ]
    await asyncio.gather(*(enter(limiter, order, 5000, *who) for who in queued))
    assert order == ["ann", "bo", "ann", "ann", "report", "job"]


async def test_cancelled_call_does_not_hold_up_the_queue():
    limiter, order = await limiter_told(1000, "100s"), []
    large = asyncio.create_task(enter(limiter, order, 5000, "waiting", "large"))
    small = asyncio.create_task(enter(limiter, order, 500, "waiting", "small"))
    await asyncio.sleep(0)
    large.cancel()
    await small
    assert order == ["small"]


async def test_day_without_requests_left_is_an_error_and_no_wait():
    limiter = await limiter_told(0, "9h30m", limit=1000, unit="requests")
    with pytest.raises(Fault) as caught:
        await enter(limiter, [], 10, "waiting", "")
    assert caught.value.kind == "quota" and limiter.quota_left() == 0


async def test_quota_left_counts_the_day_and_not_the_minute():
    daily = await limiter_told(250, "18h", limit=1000, unit="requests")
    assert daily.quota_left() == pytest.approx(0.25, abs=0.01)
    assert (await limiter_told(10, "59s", limit=500, unit="requests")).quota_left() == 1


async def test_embedded_model_lets_a_person_past_background_work():
    limiter, order = new_limiter("embedded"), []
    async with limiter.admit(1, "background", ""):
        job = asyncio.create_task(enter(limiter, order, 1, "background", "job"))
        await asyncio.create_task(enter(limiter, order, 1, "waiting", "ann"))
        assert order == ["ann"]
    await job


async def test_most_rested_key_goes_first_and_a_limited_one_sits_out(groq, model):
    models = groq(groq_api_key="gsk_a, gsk_b,gsk_c")
    model.queue("One.", Failure(429, "Slow down", retry_after=100))
    for _ in range(4):
        await models.complete(ask())
    assert model.keys == ["gsk_a", "gsk_b", "gsk_c", "gsk_a", "gsk_c"]


async def test_bad_key_is_set_aside(groq, model):
    models, model.valid_keys = groq(groq_api_key="gsk_a,gsk_b"), {"gsk_b"}
    for _ in range(2):
        await models.complete(ask())
    assert model.keys == ["gsk_a", "gsk_b", "gsk_b"]


def test_steady_window_refills_before_its_reset_and_another_does_not():
    assert Window.read(headers(0, "1m0s"), "tokens", 0).seconds_until(800, 0) == pytest.approx(6)
    assert Window.read(headers(0, "20s"), "tokens", 0).seconds_until(800, 0) == 20


@pytest.mark.parametrize("told", [("many", "1s"), (5, "soon"), (-1, "1s"), (5, "1s", 0)])
def test_senseless_headers_are_ignored(told):
    assert Window.read(headers(*told), "tokens", 0) is None


@pytest.mark.parametrize(
    ("text", "seconds"), [("1.57s", 1.57), ("2m59.5s", 179.5), ("120ms", 0.12), ("1h2m", 3720)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == pytest.approx(seconds)


def test_retry_after_is_read_from_a_date_or_from_the_message():
    date = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 3600))
    assert retry_after({"retry-after": date}, "") == pytest.approx(3600, abs=60)
    assert retry_after({}, "Please try again in 1m2.5s. Need more?") == 62.5
