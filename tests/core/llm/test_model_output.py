"""Markup that models leave in their text: written tool calls, reasoning, template markers."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from core.llm.engine import Call, Fault
from core.llm.replies import ReplyBuilder
from core.llm.targets import Endpoint, Target
from core.types.llm import ModelUnavailable, ToolSpec
from tests.core.llm.chat import CALCULATOR, ask, models_called, on_screen
from tests.servers.llm import Failure, Reply, call, prompt_text

ARGUMENTS = '{"expression": "6*7"}'
CALL = f'{{"name": "calculator", "arguments": {ARGUMENTS}}}'
QWEN = "<function=calculator>\n<parameter=expression>\n6*7\n</parameter>\n</function>"
INVOKE = '<invoke name="calculator"><parameter name="expression">6*7</parameter></invoke>'
MARKED_CALLS = [
    f"<tool_call>{CALL}</tool_call>",
    f"<tool_call>\n{CALL}\n</tool_call>\nThe answer is {{probably}} 41.",
    f"<tool_call>[{CALL}]",
    f"<tool_call>\n```json\n{CALL}\n```\n</tool_call>",
    f"<function_call>{CALL}</function_call>",
    f"<TOOLCALL>[{CALL}]</TOOLCALL>",
    QWEN,
    "<function=calculator><parameter=expression>6*7</function>",
    f"<tool_call>\n{QWEN}\n</tool_call>",
    f"<function=calculator>{ARGUMENTS}</function>",
    f"<function_calls>{INVOKE}</function_calls>",
    f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
    '<｜DSML｜function_calls><｜DSML｜invoke name="calculator"><｜DSML｜parameter '
    'name="expression" string="true">6*7</｜DSML｜parameter></｜DSML｜invoke>',
    "<tool_call>calculator\n<arg_key>expression</arg_key>\n<arg_value>6*7</arg_value></tool_call>",
    f"<|python_tag|>{CALL.replace('arguments', 'parameters')}",
    f"[TOOL_CALLS][{CALL}]",
    f"[TOOL_CALLS]calculator[ARGS]{ARGUMENTS}",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>calculator<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜>",
    f"<|tool_call_begin|>functions.calculator:0<|tool_call_argument_begin|>{ARGUMENTS}",
    f"<|channel|>commentary to=functions.calculator <|constrain|>json<|message|>{ARGUMENTS}",
    '<|tool_call>call:calculator{expression:<|"|>6*7<|"|>}<tool_call|>',
    '<|tool_call_start|>[calculator(expression="6*7")]<|tool_call_end|>',
    '```tool_code\nprint(default_api.calculator(expression="6*7"))\n```',
    CALL,
    json.dumps({"type": "function", "function": json.loads(CALL)}, indent=2),
]
WHOLE_REPLY_CALLS = [f"```json\n{CALL}\n```", '[calculator(expression="6*7")]']
LEAD = "Let me work that out."


def built(pieces, tools=(CALCULATOR,), finish_reason="stop"):
    """The reply, and each draft that a person would have seen."""
    target = Target(Endpoint("compatible", "", 1, ("none",), ()), "m")
    reply = ReplyBuilder(Call(target, [], list(tools), None, None, None))
    items = [
        reply.add({"choices": [{"delta": {"content": piece}, "finish_reason": finish_reason}]})
        for piece in pieces
    ]
    items += reply.finish()
    assert on_screen(items).strip() == items[-1].message.content.strip()
    return items[-1].message, {on_screen(items[:end]).strip() for end in range(len(items))}


@pytest.mark.parametrize(
    ("lead", "markup"),
    [
        *((LEAD, one) for one in MARKED_CALLS),
        *(("", one) for one in MARKED_CALLS + WHOLE_REPLY_CALLS),
    ],
)
def test_written_call_is_made_and_never_shown(lead, markup):
    written = f"{lead}\n{markup}".strip()
    for pieces in ([written], written):
        message, drafts = built(pieces)
        assert [(one.name, one.arguments) for one in message.tool_calls] == [
            ("calculator", ARGUMENTS)
        ]
        assert message.content == lead and all(map(lead.startswith, drafts))


def test_values_written_as_text_get_the_types_of_their_schema():
    types = {"days": {"type": "integer"}, "zip": {"type": "string"}, "brief": {"type": "boolean"}}
    tool = ToolSpec(name="weather", description="", parameters={"properties": types})
    one = "<function=weather><parameter=days>%d</parameter><parameter=zip>9000</parameter>"
    one += "<parameter=brief>True</parameter></function>"
    message, _ = built([one % 1, one % 2, one % 2], [tool])
    assert [json.loads(made.arguments) for made in message.tool_calls] == [
        {"days": days, "zip": "9000", "brief": True} for days in (1, 2)
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"Hermes writes:\n```\n<tool_call>{CALL}</tool_call>\n```\nThat is all.",
        f"Qwen writes `{QWEN[:21]}` and Mistral `[TOOL_CALLS]`.",
        "A call goes between <tool_call> tags (two of them).",
        "The tag is <tool_call>",
        f"A call looks like this:\n```json\n{CALL}\n```",
        '{"name": "Ada", "parameters": 3}',
        "[Ada](https://example.com) wrote it.",
        "```python\nprint(1)\n```",
        "Reasoning goes between <think> and </think>, and ends at </think> as a rule.",
        "ChatML ends a turn with <|im_end|> every time.",
        "```\n<think>Hm.</think>\n```",
        "a < b, [x] and {y",
    ],
)
def test_text_about_markup_is_left_alone(text):
    for pieces in ([text], text):
        message, _ = built(pieces)
        assert (message.content, message.tool_calls) == (text, [])


@pytest.mark.parametrize(
    "written",
    [
        "<|channel>thought\nA `short name.<channel|>Call her Biscuit.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>"
        "Call her Biscuit.<|return|>",
        "[THINK]Hm.[/THINK]Call her Biscuit.",
        "◁think▷Hm.◁/think▷Call her Biscuit.",
        "<seed:think>Hm.</seed:think>Call her Biscuit.<|im_end|>",
        "<reasoning>Hm.</reasoning>\n\nCall her Biscuit.",
        "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>Call her Biscuit.<|END_RESPONSE|>",
        f"<think>Or <tool_call>{CALL}</tool_call>?</think></think>Call her Biscuit.",
        "Call her Biscuit.\n<think>Or perhaps",
    ],
)
def test_only_the_answer_shows_in_drafts_too(written):
    for pieces in ([written], written):
        message, drafts = built(pieces)
        assert message.content.strip() == "Call her Biscuit." and not message.tool_calls
        assert all(map("Call her Biscuit.".startswith, drafts))


PIECES = [
    *MARKED_CALLS[:1],
    QWEN,
    CALL,
    "<tool_call>",
    "<think>",
    "</think>",
    "<|end|>",
    *"a \n`{[<",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_chunk_borders_do_not_change_the_reply(pieces):
    def outcome(pieces):
        try:
            message, _ = built(pieces)
        except Fault:
            return None
        return message.content.strip(), [one.arguments for one in message.tool_calls]

    assert outcome(pieces) == outcome(["".join(pieces)]) == outcome("".join(pieces))


@pytest.mark.parametrize(
    ("bad", "tools"),
    [
        (Reply(f'{LEAD} <tool_call>{{"name": "calculator", "argu'), [CALCULATOR]),
        (Reply(f"{LEAD}\n<tool_call>"), [CALCULATOR]),
        (
            Reply("<function=calculator><parameter=expression>6*", finish_reason="length"),
            [CALCULATOR],
        ),
        (Reply(f"{LEAD} {QWEN}"), []),
    ],
)
async def test_call_that_cannot_be_made_is_asked_for_again(compatible, model, ledger, bad, tools):
    model.queue(bad, "It is 42.")
    items = [item async for item in compatible().stream(ask(tools=tools))]
    assert on_screen(items) == "It is 42." and not any("<" in item.text for item in items[:-1])
    assert "in words" in prompt_text(model.requests[1]) and len(ledger) == 2


async def test_model_that_only_writes_broken_calls_is_given_up_on(compatible, model):
    model.fallback = "<tool_call>{"
    with pytest.raises(ModelUnavailable, match="tool calls"):
        await compatible().complete(ask(tools=[CALCULATOR]))


async def test_call_that_is_both_written_and_parsed_runs_once(compatible, model):
    model.queue(Reply(QWEN, calls=call("calculator", expression="6*7").calls))
    message = (await compatible().complete(ask(tools=[CALCULATOR]))).message
    assert (message.content, len(message.tool_calls)) == ("", 1)


async def test_json_may_quote_a_call(compatible, model):
    class Note(BaseModel):
        text: str

    model.on_schema("Note", {"text": QWEN})
    assert (await compatible().structured(ask(), Note))[0].text == QWEN


async def test_reasoning_with_no_opening_marker_is_held_back_once_known(compatible, model):
    models = compatible()
    model.queue("Hm, a name.</think>Biscuit.", "Hm, another.</think>Crumb.", "No thought.")
    await models.complete(ask())
    for answer in ("Crumb.", "No thought."):
        assert [item.text for item in [one async for one in models.stream(ask())][:-1]] == [answer]


async def test_output_that_groq_could_not_parse_is_tried_again(groq, model):
    model.queue(Failure(400, "Parsing failed.", "output_parse_failed"), "Four.")
    assert (await groq().complete(ask())).message.content == "Four."
    assert len(set(models_called(model))) == 1
