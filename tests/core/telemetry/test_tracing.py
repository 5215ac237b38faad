from pathlib import Path

import pytest

from core.types.messages import Message
from tests.conftest import CLOSED_PORT
from tests.servers.llm import call
from tests.servers.llm_rules import Failure
from tests.servers.otlp import Collector, attributes


@pytest.fixture
def collector(monkeypatch):
    with Collector() as server:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        yield server


async def test_a_turn_is_one_trace_under_the_genai_conventions(collector, assistant, model):
    model.queue(call("calculator", expression="2850*0.15"), "That is 427.5.")
    answer = await assistant.ask(Message.direct("What is 15% of 2850?", "zebedee", "api"))
    assistant.services.tracing.close()

    (root,) = [span for span in collector.spans if not span.parent_span_id]
    assert root.name == "invoke_agent Corvid"
    assert attributes(root)["corvid.trace_id"] == answer.trace_id
    steps = [s for s in collector.spans if s.name.startswith(("chat", "execute_tool"))]
    chat = "chat openai/gpt-oss-120b"
    assert [span.name for span in steps[:3]] == [chat, "execute_tool calculator", chat]
    for span in steps:
        assert (span.trace_id, span.parent_span_id) == (root.trace_id, root.span_id)
        assert root.start_time_unix_nano <= span.start_time_unix_nano <= span.end_time_unix_nano
        assert span.end_time_unix_nano <= root.end_time_unix_nano
    about = attributes(steps[0])
    assert (about["gen_ai.operation.name"], about["gen_ai.provider.name"]) == ("chat", "groq")
    assert about["gen_ai.usage.input_tokens"] > 0
    assert attributes(collector.resources[0].resource)["service.name"] == "corvid"
    for words in (b"2850*", b"15% of", b"427.5", b"zebedee"):
        assert words not in b"".join(collector.bodies)


async def test_failures_are_marked_and_quote_nobody(collector, assistant, model):
    model.queue(call("quokka_secret"), *[Failure(400, "quokka refused")] * 4)
    await assistant.ask(Message.direct("What is 15% of 2850, quokka?", "ana"))
    assistant.services.tracing.close()
    failed = {span.name: attributes(span) for span in collector.spans if span.status.code == 2}
    assert {name: about["error.type"] for name, about in failed.items()} == {
        "invoke_agent Corvid": "turn_failed",
        "execute_tool unknown": "tool_error",
        "chat openai/gpt-oss-120b": "model_error",
    }
    assert b"quokka" not in b"".join(collector.bodies)


async def test_the_variables_may_stand_in_dotenv(start, monkeypatch):
    for name in ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_SERVICE_NAME"):
        monkeypatch.setenv(name, "")  # so that it is removed afterwards
    with Collector() as collector:
        Path(".env").write_text(
            f"OTEL_EXPORTER_OTLP_ENDPOINT={collector.url}\nOTEL_SERVICE_NAME=raven\n"
        )
        chat = await start()
        await chat.say("ana", "hi")
        chat.assistant.services.tracing.close()
        assert attributes(collector.resources[0].resource)["service.name"] == "raven"


@pytest.mark.slow
def test_a_short_command_sends_its_trace_and_answers_with_no_collector(corvid):
    with Collector() as collector:
        corvid("ask", "hi", env={"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url})
        assert "invoke_agent Corvid" in [span.name for span in collector.spans]
    alone = corvid("ask", "hi", env={"OTEL_EXPORTER_OTLP_ENDPOINT": CLOSED_PORT})
    assert (alone.returncode, alone.stdout.strip()) == (0, "Hello.")
