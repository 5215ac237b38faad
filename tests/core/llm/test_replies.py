import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.llm.engine import Call
from core.llm.faults import read_error
from core.llm.replies import ReplyBuilder
from core.llm.targets import Endpoint, Target
from core.llm.thinking import ThinkFilter
from tests.core.llm.chat import on_screen

ENDPOINT = Endpoint("compatible", "", 1, ("sk-secret",), ())


def filtered(pieces):
    think = ThinkFilter()
    chunks = [*map(think.feed, pieces), think.finish()]
    assert on_screen(chunks).strip() == think.text.strip()
    return think.text, think.reasoning


@pytest.mark.parametrize(
    ("written", "text", "reasoning"),
    [
        ("\n<think>Hm.</think>\n\nYes.", "Yes.", "Hm."),
        ("Hm.</think>Yes.", "Yes.", "Hm."),
        ("<think>Hm, and", "", "Hm, and"),
        ("Well. <thinking>Hm.</thinking>Yes.", "Well. Yes.", "Hm."),
        ("Strip `<think>` and `</think>`.", "Strip `<think>` and `</think>`.", ""),
        ("It writes <think> first.", "It writes <think> first.", ""),
        ("1 < 2 <", "1 < 2 <", ""),
    ],
)
def test_think_tags(written, text, reasoning):
    assert filtered([written]) == filtered(written) == (text, reasoning)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["<think>", "</think>", "<th", "ink>", "a", " ", "\n", "`", "<"])))
def test_chunk_borders_do_not_matter(pieces):
    assert filtered(pieces) == filtered(["".join(pieces)]) == filtered("".join(pieces))


@pytest.mark.parametrize("marks", [{}, {"index": 0}, {"id": "same"}])
def test_calls_without_an_index_or_id_of_their_own_stay_apart(marks):
    reply = ReplyBuilder(Call(Target(ENDPOINT, "m", 4096), [], [], None, None, None))
    for function in (
        {"name": "a", "arguments": '{"x"'},
        {"arguments": ": 1}"},
        {"name": "b", "arguments": {"y": 2}},
    ):
        reply.add({"choices": [{"delta": {"tool_calls": [{"function": function, **marks}]}}]})
    first, second = reply.finish()[-1].message.tool_calls
    assert (first.arguments, second.arguments) == ('{"x": 1}', '{"y": 2}')
    assert first.id != second.id


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (400, [{"error": {"code": 400, "message": "API key not valid: sk-secret"}}], "bad_key"),
        (400, {"message": "prompt is too long: 210000 tokens > 200000 maximum"}, "overflow"),
        (429, {"message": "You exceeded your quota", "code": "insufficient_quota"}, "quota"),
        (429, {"message": "Too large on tokens per min: Limit 300, Requested 900"}, "too_large"),
        (429, {"message": "On tokens per minute: Limit 900, Used 800, Requested 300"}, "limited"),
        (502, "<html>Bad gateway for sk-secret</html>", "down"),
        (None, {"message": "Failed to call a tool", "code": "tool_use_failed"}, "bad_generation"),
        (None, "overloaded", "down"),
        (422, {"detail": [{"loc": ["body", "seed"]}]}, "refused"),
    ],
)
def test_errors_are_told_apart(status, body, kind):
    fault = read_error(ENDPOINT, status, body, {})
    assert fault.kind == kind and "sk-secret" not in fault.detail
