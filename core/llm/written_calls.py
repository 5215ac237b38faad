"""Reads tool calls out of the markup that each family of models was trained to write.

They stay in the text when a server has no parser for that family, or the wrong one.
"""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from core.types.llm import ToolSpec

Json = dict[str, Any]
Written = tuple[str, object]  # a tool's name, and its arguments

_ELEMENT = re.compile(
    r"""<(?:｜DSML｜)?(?:function|invoke)(?:=| name=)["']?([\w.-]+)["']?>"""
    r"|<tool_call>\s*([\w.-]+)\s*(?=<arg_key>|</tool_call>)"
)
_PARAMETER = re.compile(
    r"""<(?:｜DSML｜)?(?:parameter|param)(?:=| name=)["']?([\w.-]+)[^>]*>"""
    r"|<arg_key>([\w.-]+)</arg_key>\s*<arg_value>"
)
_VALUE_END = re.compile(r"</(?:｜DSML｜)?(?:parameter|param|arg_value|function|invoke)>")
_GEMMA_CALL = re.compile(r"call:([\w.-]+)(\{.*?\})<tool_call\|>", re.S)
_GEMMA_PART = re.compile(r'<\|"\|>(.*?)<\|"\|>|(?<=[{,])\s*(\w+)(?=:)', re.S)
_PYTHON_WRAPPING = re.compile(r"\A(?:<[^>]+>|```\w+)|(?:<[^<>]+>|```)\s*\Z")


def read_calls(markup: str, tools: list[ToolSpec]) -> list[tuple[str, str]]:
    """Each call's name and JSON arguments. Empty if the markup cannot be read."""
    by_name = {tool.name: tool for tool in tools}
    for reader in (_elements, _gemma, _json, _python):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            if found := [_plain(*call) for call in reader(markup, by_name)]:
                return list(dict.fromkeys(found))
    return []


def _plain(name: str, arguments: object) -> tuple[str, str]:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return name.removeprefix("functions.").partition("<|")[0], text


def _elements(markup: str, tools: dict[str, ToolSpec]) -> Iterator[Written]:
    """Qwen, GLM, MiniMax, DeepSeek and Llama: an element for the call, and one for each value."""
    if re.match(r"[^{<]*(?:<[^>]+>)?\s*\[?\s*\{", markup) and not _ELEMENT.match(markup):
        return  # JSON, whose strings may hold such elements
    for name, body in _sections(_ELEMENT, markup):
        types = tools[name].parameters.get("properties", {}) if name in tools else {}
        values = {
            key: _typed(_VALUE_END.split(text)[0], types.get(key, {}))
            for key, text in _sections(_PARAMETER, body)
        }
        if values or not _VALUE_END.split(body)[0].replace("</tool_call>", "").strip():
            yield name, values
        else:
            yield name, json.JSONDecoder(strict=False).raw_decode(body.strip())[0]


def _sections(opening: re.Pattern[str], text: str) -> Iterator[tuple[str, str]]:
    """The name in each opening, with the text up to the next one."""
    parts = opening.split(text)[1:]
    for start in range(0, len(parts), 3):
        yield parts[start] or parts[start + 1], parts[start + 2]


def _typed(text: str, schema: Json) -> object:
    """Every value is written as text, so only the schema tells the number 42 from "42"."""
    text = text.removeprefix("\n").removesuffix("\n")
    if all(one.get("type") != "string" for one in [schema, *schema.get("anyOf", [])]):
        with suppress(ValueError):
            return json.loads(text.lower() if text in ("True", "False") else text)
    return text


def _gemma(markup: str, tools: dict[str, ToolSpec]) -> Iterator[Written]:
    """Like JSON, with bare keys and a quotation mark of its own."""
    for name, body in _GEMMA_CALL.findall(markup):
        yield name, json.loads(_GEMMA_PART.sub(lambda at: json.dumps(at[2] or at[1]), body))


def _json(markup: str, tools: dict[str, ToolSpec]) -> Iterator[Written]:
    """Objects that name their tool, or that follow its name as Mistral's and gpt-oss's do."""
    end = 0
    while (start := markup.find("{", end)) >= 0:
        named = [word for word in re.findall(r"[\w-]+", markup[end:start]) if word in tools]
        if end and not re.fullmatch(r"[\s,;]*|.*(?:<[^/]|\[).*", markup[end:start], re.S):
            return  # The model has gone on in words.
        value, end = json.JSONDecoder(strict=False).raw_decode(markup, start)
        if named:
            yield named[-1], value
        elif call := _named_call(value):
            yield call


def _named_call(value: Json) -> Written | None:
    if isinstance(value.get("function"), dict):
        value = value["function"]
    name = value.get("name") or value.get("tool") or value.get("tool_name")
    keys = [key for key in ("arguments", "parameters", "args", "input") if key in value]
    return (name, value[keys[0]] if keys else {}) if isinstance(name, str) else None


def _python(markup: str, tools: dict[str, ToolSpec]) -> Iterator[Written]:
    """Llama's and Gemma's `[tool(name="value")]`. It is parsed, and never run."""
    tree = ast.parse(_PYTHON_WRAPPING.sub("", markup).strip())
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and not node.args:
            name = ast.unparse(node.func).rpartition(".")[2]
            yield name, {word.arg: ast.literal_eval(word.value) for word in node.keywords}
