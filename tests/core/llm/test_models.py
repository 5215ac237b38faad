import asyncio
import subprocess
import sys
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from core.base.errors import CorvidError
from core.types.llm import InvalidReply, ModelUnavailable, Request
from tests.core.llm.chat import CALCULATOR, LARGE, SMALL, ask, models_called, on_screen, said
from tests.servers.llm import Failure, Reply, prompt_text
from tests.waiting import until


class Issue(BaseModel):
    title: str
    severity: Literal["high", "low"] = "low"


class Verdict(BaseModel):
    score: int = Field(ge=1, le=5)
    issues: list[Issue] = []


async def test_reply_streams_and_its_usage_is_recorded(models, model, ledger):
    model.queue("Good morning to you.")
    *chunks, completion = [item async for item in models.stream(ask())]
    assert [chunk.text for chunk in chunks] == ["Good ", "morning ", "to ", "you."]
    assert completion.message.content == "Good morning to you."
    assert (completion.prompt_tokens, completion.completion_tokens) == (5, 5)
    assert ledger == [(ask(), completion)]


@pytest.mark.parametrize("plain", [False, True])
async def test_parallel_tool_calls_are_assembled(models, model, plain):
    model.plain = plain
    model.queue(Reply(calls=[("calculator", {"expression": text}) for text in ("1+1", "2+2")]))
    completion = await models.complete(ask(tools=[CALCULATOR]))
    arguments = [call.arguments for call in completion.message.tool_calls]
    assert arguments == ['{"expression": "1+1"}', '{"expression": "2+2"}']


async def test_minimal_server_without_streaming_or_usage_works(models, model):
    model.plain = True
    items = [item async for item in models.stream(ask())]
    assert on_screen(items) == "Hello."
    assert items[-1].prompt_tokens > 0 and items[-1].completion_tokens > 0


@pytest.mark.parametrize(
    "reply",
    [
        Reply("Four.", reasoning="Add them."),
        Reply(chunks=["<thi", "nk>Add them.</th", "ink>\nFour."]),
    ],
)
async def test_reasoning_stays_out_of_the_text(models, model, reply):
    model.queue(reply)
    items = [item async for item in models.stream(ask())]
    assert "".join(chunk.text for chunk in items[:-1]) == items[-1].message.content == "Four."
    assert items[-1].reasoning == "Add them."


async def test_reply_lost_to_reasoning_is_asked_again_with_more_room(groq, model):
    model.queue(Reply(reasoning="Hmm", finish_reason="length"), "Four.")
    assert (await groq().complete(ask(max_tokens=50))).message.content == "Four."
    assert model.requests[1]["max_completion_tokens"] > 1000


async def test_cost_follows_listed_or_configured_prices(groq, compatible):
    assert (await groq().complete(ask())).cost_usd == pytest.approx((5 * 0.15 + 2 * 0.6) / 1e6)
    priced = compatible(input_price=2, output_price=10)
    assert (await priced.complete(ask())).cost_usd == pytest.approx(30 / 1e6)
    assert (await compatible().complete(ask())).cost_usd == 0


async def test_structured_reply_uses_strict_mode(models, model):
    model.on_schema("Verdict", {"score": 2, "issues": [{"title": "Vague", "severity": "high"}]})
    verdict, _ = await models.structured(ask(tools=[CALCULATOR]), Verdict)
    assert verdict == Verdict(score=2, issues=[Issue(title="Vague", severity="high")])
    assert model.requests[0]["response_format"]["json_schema"]["strict"] is True


async def test_free_form_shape_is_not_sent_as_strict(groq, model):
    class Step(BaseModel):
        arguments: dict

    model.on_schema("Step", {"arguments": {"city": "Ghent"}})
    assert (await groq().structured(ask(), Step))[0].arguments == {"city": "Ghent"}


@pytest.mark.parametrize(
    "bad",
    [{"score": 9}, "No JSON.", Failure(400, "Failed to generate JSON.", "json_validate_failed")],
)
async def test_bad_structured_reply_is_asked_for_once_more(groq, model, ledger, bad):
    model.on_schema("Verdict", bad, 'Here {it} is:\n```json\n{"score": 3}\n```')
    verdict, completion = await groq().structured(ask(), Verdict)
    assert verdict.score == 3
    assert "could not be used" in prompt_text(model.requests[1])
    assert completion.prompt_tokens == sum(entry.prompt_tokens for _, entry in ledger)


async def test_second_bad_structured_reply_is_an_error(models, model):
    model.on_schema("Verdict", {"score": 9})
    with pytest.raises(InvalidReply):
        await models.structured(ask(), Verdict)
    assert len(model.requests) == 2


async def test_each_role_calls_its_own_model(groq, model):
    models = groq(reasoning={"base_url": model.openai_url, "model": "planner"})
    for role in ("action", "reflection", "reasoning", "fallback"):
        await models.complete(ask(role=role))
    await models.complete(ask(model="chosen"))
    assert models_called(model) == [LARGE, SMALL, "planner", SMALL, "chosen"]
    assert model.keys[2] == "none"


async def test_images_go_to_the_vision_model(groq, model):
    request = Request([said("user", "What is this?", images=["data:image/png;base64,AAAA"])])
    assert not groq().can_see
    with pytest.raises(ModelUnavailable, match="vision model"):
        await groq().complete(request)
    await groq(vision={"model": "eyes"}).complete(request)
    assert models_called(model) == ["eyes"]
    assert model.requests[0]["messages"][0]["content"][1]["image_url"]["url"].endswith("AAAA")


async def test_voice_is_transcribed_under_a_name_that_groq_accepts(groq, compatible, model):
    model.valid_keys = {"gsk_two"}
    models = groq(groq_api_key="gsk_one,gsk_two")
    assert await models.transcribe("note.oga", b"OggS...") == model.transcript
    assert model.uploads == [("note.ogg", b"OggS...")]
    assert models.can_transcribe and not compatible().can_transcribe


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [("a.ogg", 0, "empty"), ("a.ogg", 26, "25 MB"), ("a.amr", 1, "one of")],
)
async def test_unusable_recording_is_refused_before_upload(groq, name, size, cause):
    with pytest.raises(CorvidError, match=cause):
        await groq().transcribe(name, bytes(size * 2**20))


@pytest.mark.parametrize("plain", [False, True])
async def test_a_hundred_calls_run_at_once(models, model, plain):
    model.plain = plain
    await models.complete(ask())
    model.fallback = Reply("Late.", delay=600)
    calls = [asyncio.create_task(models.complete(ask(identity=str(n)))) for n in range(120)]
    await until(lambda: len(model.requests) == 121)
    for call in calls:
        call.cancel()
    await asyncio.wait(calls)
    model.queue("Still here.")
    assert (await models.complete(ask())).message.content == "Still here."


async def test_check_names_a_bad_key_and_a_missing_model(groq, compatible, model):
    assert all(ok for _, ok, _ in await groq().check())
    [(_, ok, detail)] = await compatible(model="absent").check()
    assert not ok and "test-model" in detail
    model.valid_keys = {"gsk_one"}
    (_, ok, detail), _ = await groq(groq_api_key="gsk_one,gsk_two").check()
    assert not ok and "key 2 of 2" in detail and "gsk_two" not in detail
    assert model.requests == []


def test_building_models_imports_no_sdk(environment):
    code = (
        "import sys; from core.llm.models import Models, LlmSettings; Models(LlmSettings());"
        "print({'groq', 'openai', 'mistralrs', 'huggingface_hub'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"set()"
    )


async def test_check_notices_an_address_without_its_path(compatible, model):
    [(_, ok, detail)] = await compatible(base_url=model.url).check()
    assert not ok and "/v1" in detail


async def test_tool_call_that_the_server_left_in_the_text_is_read(compatible, model):
    written = '<tool_call>{"name": "calculator", "arguments": {"expression": "6*7"}}</tool_call>'
    model.queue(Reply(chunks=list(written)), Reply(chunks=list("<tool> is a tag.")), "<tool")
    models, request = compatible(), ask(tools=[CALCULATOR])
    [completion] = [item async for item in models.stream(request)]
    assert [call.arguments for call in completion.message.tool_calls] == ['{"expression": "6*7"}']
    for text in ("<tool> is a tag.", "<tool"):
        assert on_screen([item async for item in models.stream(request)]) == text
