import asyncio
import json
import os
import signal
from contextlib import aclosing
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from core.llm.embedded import weights
from core.llm.embedded.process import ModelProcess
from core.llm.engine import Fault
from core.types.llm import ModelUnavailable, Request
from tests.core.llm.chat import CALCULATOR, ask, on_screen, said, with_results
from tests.waiting import free_port

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Rating(BaseModel):
    mood: Literal["happy", "sad"]
    stars: int = Field(ge=1, le=5)


@pytest.fixture
def tiny(make_models):
    return make_models(model=TINY)


def child_of(models):
    [engine] = models._pool._engines.values()
    return engine._processes[TINY]._child


@pytest.mark.model
async def test_it_streams_obeys_a_schema_and_keeps_stdout_clean(tiny, capfd):
    items = [
        item async for item in tiny.stream(ask("What is the capital of France?", temperature=0))
    ]
    assert "Paris" in on_screen(items) and len(items) > 2
    rating, completion = await tiny.structured(ask("Rate this day: I won a prize."), Rating)
    assert json.loads(completion.message.content) == rating.model_dump()
    assert capfd.readouterr().out == ""


@pytest.mark.model
async def test_tool_call_is_valid_and_never_shown_as_text(tiny):
    example = '<tool_call>[{"name": "calculator", "arguments": {"expression": "2+2"}}]</tool_call>'
    shots = [said("user", "2+2"), said("assistant", example)] * 3
    request = Request([*shots, said("user", "6*7")], tools=[CALCULATOR])
    [completion] = [item async for item in tiny.stream(request)]
    assert json.loads(completion.message.tool_calls[0].arguments) == {"expression": "6*7"}
    follow_up = Request(with_results(ask("What is 6*7?"), completion).messages, max_tokens=40)
    answer = (await tiny.complete(follow_up)).message.content
    assert "42" in answer and "tool_call" not in answer


@pytest.mark.model
async def test_it_outlives_a_cancelled_call_and_a_crash_and_exits_on_close(tiny):
    async with aclosing(tiny.stream(ask("Tell a long story."))) as items:
        await anext(items)
    assert (await tiny.complete(ask(max_tokens=3))).message.content
    with pytest.raises(ModelUnavailable, match="stopped"):
        async for _ in tiny.stream(ask("Tell a long story.")):
            if child := child_of(tiny):
                os.kill(child.pid, signal.SIGKILL)
    assert (await tiny.complete(ask(max_tokens=3))).message.content
    child = child_of(tiny)
    await tiny.aclose()
    assert child.returncode is not None


@pytest.mark.model
async def test_two_first_uses_quantise_once(make_models, monkeypatch, tmp_path, capfd):
    from huggingface_hub import snapshot_download

    source = await asyncio.to_thread(snapshot_download, TINY, allow_patterns=weights.NEEDED_FILES)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    await asyncio.gather(*(make_models(model=source).complete(ask(max_tokens=2)) for _ in range(2)))
    assert capfd.readouterr().err.count("Quantising") == 1


async def test_missing_network_is_a_clear_error(tiny, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(ModelUnavailable, match=r"could not be downloaded.*GROQ_API_KEY"):
        await tiny.complete(ask())
    assert not tiny.health()[0]


async def test_folder_that_holds_no_model_is_named(make_models, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(ModelUnavailable, match="could not be loaded") as caught:
        await make_models(model=str(tmp_path)).complete(ask())
    assert "config.json" in caught.value.detail


@pytest.mark.model
async def test_prompt_beyond_the_real_window_counts_as_an_overflow():
    request = {"messages": [{"role": "user", "content": "word " * 9000}]}
    async with aclosing(ModelProcess(TINY)) as process:
        with pytest.raises(Fault) as caught:
            await anext(process.generate(request))
    assert caught.value.kind == "overflow"
