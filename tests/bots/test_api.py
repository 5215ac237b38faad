import httpx
import pytest

from bots.api import create_app
from tests.servers.llm import call, prompt_text

FIXED_FIELDS = {
    *("response", "source", "tools_used", "steps_taken", "plan", "confidence", "refinements"),
    *("memory_used", "decision", "llm_calls", "early_stopped", "cache_hits"),
    *("memory_extraction", "trace_id"),
}


def client_of(assistant):
    transport = httpx.ASGITransport(create_app(assistant))
    return httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:7860")


@pytest.fixture
def api(assistant):
    return client_of(assistant)


async def test_chat_returns_the_fixed_fields(api, model):
    model.queue(call("calculator", expression="2+2"), "It is 4.")
    body = (await api.post("/chat", json={"query": "What is 2+2?"})).json()
    assert body.keys() >= FIXED_FIELDS
    assert (body["response"], body["decision"]) == ("It is 4.", "needs_search")


async def test_supplied_context_serves_that_turn_alone(api, model):
    profile, session = [{"key": "diet", "value": "vegan"}], [{"intent": "guests", "value": 11}]
    asked = {"query": "Plan a dinner", "profile_context": profile, "session_context": session}
    await api.post("/chat", json=asked)
    assert all(
        text in prompt_text(model.chat_requests[-1]) for text in ("diet: vegan", "guests: 11")
    )
    await api.post("/chat", json={"query": "What is my diet?"})
    assert "vegan" not in prompt_text(model.chat_requests[-1])


async def test_naming_a_chat_user_opens_nothing_of_theirs(start, model):
    chat = await start(access={"admins": ["ana"]})
    await chat.say("ana", "I keep bees")
    for user in ("ana", "slack:ana"):
        api = client_of(chat.assistant)
        await api.post("/chat", json={"query": "What do I keep?", "user": user})
        assert "bees" not in prompt_text(model.chat_requests[-1])
        refusal = await api.post("/chat", json={"query": "/admin pause", "user": user})
        assert "Only admins" in refusal.text


@pytest.mark.parametrize(
    ("content", "status", "named"),
    [
        (b"{", 422, "JSON object"),
        (b"{}", 422, "query"),
        (b'{"query": " "}', 422, "must not be empty"),
        (b'{"query": "a", "profile_context": [{"key": "k"}]}', 422, "profile_context.0.value"),
        (b'{"query": "%s"}' % (b"x" * 20_001), 413, "20,000"),
        (b"x" * 300_000, 413, "256 KiB"),
    ],
    ids=range(6),
)
async def test_bad_request_names_its_cause(api, content, status, named):
    response = await api.post(
        "/chat", content=content, headers={"content-type": "application/json"}
    )
    assert (response.status_code, named in response.json()["detail"]) == (status, True)


async def test_chunked_request_is_limited_too(api):
    async def endless():
        for _ in range(100):
            yield b" " * 10_000

    response = await api.post(
        "/chat", content=endless(), headers={"content-type": "application/json"}
    )
    assert response.status_code == 413
    assert "256 KiB" in response.json()["detail"]


async def test_odd_characters_are_answered(api):
    content = b'{"query": "nul \\u0000 and \\ud83d\\ude00"}'
    response = await api.post(
        "/chat", content=content, headers={"content-type": "application/json"}
    )
    assert response.json()["response"] == "Hello."


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:7860"}, 200),
        ({"host": "[::1]:7860"}, 200),
        ({"host": "evil.example"}, 403),
        ({"host": "127.0.0.1.evil.example:7860"}, 403),
        ({"origin": "https://evil.example"}, 403),
        ({"origin": "null"}, 403),
    ],
)
async def test_without_a_token_only_loopback_names_are_served(api, headers, status):
    assert (await api.post("/chat", json={"query": "hi"}, headers=headers)).status_code == status


async def test_token_is_required_once_set(start):
    api = client_of((await start(api_token="open-sesame")).assistant)
    for header, status in [("", 401), ("Bearer wrong", 401), ("Bearer open-sesame", 200)]:
        headers = {"authorization": header, "host": "corvid.example"}
        assert (
            await api.post("/chat", json={"query": "hi"}, headers=headers)
        ).status_code == status


async def test_rate_limit_says_when_to_retry(start):
    api = client_of((await start(limits={"messages_per_minute": 1})).assistant)
    await api.post("/chat", json={"query": "hi"})
    response = await api.post("/chat", json={"query": "hi"})
    assert response.status_code == 429
    assert 0 < int(response.headers["retry-after"]) <= 60
