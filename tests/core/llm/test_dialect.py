import pytest
from pydantic import BaseModel

from core.types.llm import ModelUnavailable, Request
from tests.core.llm.chat import CALCULATOR, ask, said, with_results
from tests.servers.llm import Failure, ModelServer, Reply, prompt_text

CALLS = [("calculator", {"expression": "6*7"})]
QUESTION = ask(tools=[CALCULATOR])


class Count(BaseModel):
    total: int


def demand_reasoning(body):
    if any(m.get("tool_calls") and not m.get("reasoning_content") for m in body["messages"]):
        return Failure(400, "The `reasoning_content` must be passed back to the API.")
    return None


async def test_reasoning_goes_back_to_its_provider_and_not_to_the_fallback(compatible, model):
    with ModelServer() as other:
        models = compatible(
            fallback={"provider": "groq"}, groq_api_key="k1", groq_base_url=other.url
        )
        model.refuse = demand_reasoning
        model.queue(Reply(calls=CALLS, fields={"reasoning_content": "Multiply."}))
        follow_up = with_results(QUESTION, await models.complete(QUESTION))
        await models.complete(follow_up)
        assert model.requests[1]["messages"][1]["reasoning_content"] == "Multiply."
        assert model.refusals == []
        model.fallback = Failure(503)
        await models.complete(follow_up)
        assert len(other.requests) == 1 and other.refusals == []


async def test_demanding_fallback_accepts_the_calls_of_another_provider(groq, model):
    with ModelServer() as other:
        other.refuse = demand_reasoning
        models = groq(fallback={"base_url": other.openai_url, "model": "thinker"})
        model.queue(Reply(calls=CALLS, reasoning="Groq's own."))
        follow_up = with_results(QUESTION, await models.complete(QUESTION))
        model.fallback = Failure(503)
        assert (await models.complete(follow_up)).model == "thinker"
        assert "Groq's own" not in str(other.requests + model.requests)


async def test_server_that_refuses_its_own_field_stops_getting_it(compatible, model):
    models = compatible()
    model.queue(
        Reply(calls=CALLS, fields={"reasoning_content": "Multiply."}),
        Failure(400, "property 'reasoning_content' is unsupported"),
    )
    await models.complete(with_results(QUESTION, await models.complete(QUESTION)))
    assert "reasoning_content" not in str(model.requests[-1])


async def test_gemini_gets_its_thought_signature_back(compatible, model):
    models = compatible(provider="gemini", api_key="k1")
    signature = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    model.queue(Reply(calls=CALLS, call_fields=signature, finish_reason="stop"))
    await models.complete(with_results(QUESTION, await models.complete(QUESTION)))
    assert model.requests[1]["messages"][1]["tool_calls"][0].items() >= signature.items()


async def test_broken_arguments_are_not_replayed(compatible, model):
    models = compatible()
    model.queue(Reply(calls=[("calculator", '{"expression": ')]))
    await models.complete(with_results(QUESTION, await models.complete(QUESTION)))
    assert model.requests[1]["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(
    ("provider", "name", "expected"),
    [
        ("ollama", "qwen3", {"max_tokens": 99, "reasoning_effort": "none"}),
        ("vllm", "qwen3", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("openai", "gpt-5.6", {"max_completion_tokens": 99, "reasoning_effort": "none"}),
        ("anthropic", "claude", {"max_tokens": 99, "temperature": 1.0}),
        ("groq", "openai/gpt-oss-20b", {"max_completion_tokens": 99, "reasoning_effort": "low"}),
    ],
)
async def test_presets_write_what_their_provider_takes(compatible, model, provider, name, expected):
    url = model.url if provider == "groq" else model.openai_url
    models = compatible(provider=provider, base_url=url, model=name, api_key="k1", thinking=False)
    await models.complete(ask(tools=[CALCULATOR], max_tokens=99, temperature=1.5))
    [body] = model.requests
    assert body.items() >= expected.items() and "tool_choice" not in body


async def test_anthropic_gets_the_schema_in_its_prompt(compatible, model):
    model.queue('{"total": 3}')
    count, _ = await compatible(provider="anthropic", api_key="k1").structured(ask(), Count)
    assert count.total == 3 and '"total"' in prompt_text(model.requests[0])


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
        ("temperature", "Unsupported value: 'temperature' does not support 0.2"),
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("reasoning_effort", "Unknown parameter: reasoning_effort"),
    ],
)
async def test_refused_option_is_left_out_from_then_on(compatible, model, field, complaint):
    model.refuse = lambda body: Failure(400, complaint) if field in body else None
    models = compatible(thinking=False)
    for _ in range(2):
        await models.complete(ask(max_tokens=50, temperature=0.2))
    assert [field in body for body in model.requests] == [True, False, False]


async def test_model_without_schema_mode_gets_the_schema_in_its_prompt(models, model):
    refusal = Failure(400, "This model does not support response format `json_schema`.")
    model.refuse = lambda body: refusal if "response_format" in body else None
    model.fallback = lambda body: {"total": 3} if '"total"' in prompt_text(body) else "Three."
    assert (await models.structured(ask(), Count))[0].total == 3


async def test_vllm_without_tool_support_says_how_to_start_it(compatible, model):
    model.fallback = Failure(400, '"auto" tool choice requires --enable-auto-tool-choice')
    with pytest.raises(ModelUnavailable, match="not set up for tool calls") as caught:
        await compatible(provider="vllm").complete(QUESTION)
    assert "--enable-auto-tool-choice" in caught.value.detail


@pytest.mark.parametrize("status", [400, 500])
async def test_template_that_wants_alternating_roles_gets_them(compatible, model, status):
    model.queue(Failure(status, "Conversation roles must alternate user/assistant/user/..."))
    models = compatible()
    for _ in range(2):
        await models.complete(Request([said("user", "Notes."), said("user", "Why?")]))
    assert [len(body["messages"]) for body in model.requests] == [2, 1, 1]
    assert prompt_text(model.requests[-1]) == "Notes.\n\nWhy?"
