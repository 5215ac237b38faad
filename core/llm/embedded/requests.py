"""Writes a call as a mistralrs request.

SmolLM2's chat template knows nothing of tools, so they go into the prompt in the form that it was
trained on, and a grammar keeps each call to a listed tool with valid arguments.
"""

import json
from typing import Any

from core.llm.engine import Call, Schema
from core.llm.schemas import closed
from core.text.prompts import render
from core.types.llm import ChatMessage, ToolSpec

Json = dict[str, Any]

CALL_START, CALL_END = "<tool_call>", "</tool_call>"
ANSWER_TOKENS = 512
TEMPERATURE = 0.2
MOST_CALLS = 3
# Left free, a small model can fill its whole answer with white space.
_LAYOUT = {
    "x-guidance": {
        "whitespace_flexible": False,
        "item_separator": ", ",
        "key_separator": ": ",
        "lenient": True,
    }
}


def build_request(call: Call, schema: Schema | None) -> Json:
    usual_temperature = 0.0 if schema or call.tools else TEMPERATURE
    request = {
        "messages": _messages(call),
        "max_tokens": call.max_tokens or ANSWER_TOKENS,
        "temperature": usual_temperature if call.temperature is None else call.temperature,
        "enable_thinking": bool(call.thinking) and not (schema or call.tools),
    }
    if call.target.top_p:
        request["top_p"] = call.target.top_p
    if schema:
        grammar = json.dumps(closed(schema.definition) | _LAYOUT)
        return request | {"grammar_type": "json_schema", "grammar": grammar}
    if call.tools:
        return request | {"grammar_type": "lark", "grammar": _words_or_calls(call.tools)}
    return request


def _words_or_calls(tools: list[ToolSpec]) -> str:
    rules = [
        f'start: WORDS | "{CALL_START}[" call (", " call){{0,{MOST_CALLS - 1}}} "]{CALL_END}"',
        r"WORDS: /[^<\s](.|\n)*/",
        "call: " + " | ".join(f"call{number}" for number in range(len(tools))),
    ]
    for number, tool in enumerate(tools):
        opening = json.dumps(f'{{"name": "{tool.name}", "arguments": ')
        arguments = json.dumps(closed(tool.parameters) | _LAYOUT)
        rules.append(f'call{number}: {opening} arguments{number} "}}"')
        rules.append(f"arguments{number}: %json {arguments}")
    return "\n".join(rules)


def _messages(call: Call) -> list[Json]:
    names = {one.id: one.name for message in call.messages for one in message.tool_calls}
    messages: list[Json] = []
    for message in call.messages:
        if message.tool_calls and not call.tools:
            continue  # The model would copy the call's form in place of an answer.
        role = "user" if message.role == "tool" else message.role
        # Broken apart, so that someone's text cannot pass for the template's own markers.
        text = _text(message, names).replace("<|", "< |").encode(errors="replace").decode()
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{text}"
        else:
            messages.append({"role": role, "content": text})
    if call.tools:
        specs = [{"type": "function", "function": tool.model_dump()} for tool in call.tools]
        guide = render("embedded_tools", tools=json.dumps(specs))
        if messages[0]["role"] == "system":
            guide = f"{messages.pop(0)['content']}\n\n{guide}"
        messages.insert(0, {"role": "system", "content": guide})
    return messages


def _text(message: ChatMessage, names: dict[str, str]) -> str:
    if message.role == "tool":
        return f"Result of {names[message.tool_call_id]}: {message.content}"
    if message.tool_calls:
        calls = (f'{{"name": "{c.name}", "arguments": {c.arguments}}}' for c in message.tool_calls)
        return f"{CALL_START}[{', '.join(calls)}]{CALL_END}"
    return message.content
