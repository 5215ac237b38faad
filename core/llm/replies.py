"""Builds one reply out of chat-completion chunks, or out of a whole response."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from core.llm.engine import Call, Fault
from core.llm.schemas import json_objects
from core.llm.thinking import ThinkFilter
from core.llm.tokens import estimate, message_tokens, prompt_tokens, tool_tokens
from core.types.llm import ChatMessage, Completion, TextChunk, ToolCall

Json = dict[str, Any]

# In `provider_fields`: the provider's own fields of each tool call, by the call's id.
CALL_FIELDS = "tool_calls"
CALL_START, CALL_END = "<tool_call>", "</tool_call>"
_STANDARD_FIELDS = {"role", "content", "tool_calls", "function_call", "refusal", "annotations"}
_STANDARD_CALL_FIELDS = {"index", "id", "type", "function"}


@dataclass
class _PartialCall:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""
    fields: Json = field(default_factory=dict)


class ReplyBuilder:
    def __init__(self, call: Call) -> None:
        self.finish_reason = ""
        self.has_choice = False
        self._call = call
        self._content = ThinkFilter()
        self._calls: list[_PartialCall] = []
        self._fields: Json = {}
        self._usage: Json = {}
        self._holding = bool(call.tools)  # the text may yet turn out to be a tool call

    def add(self, chunk: Json) -> TextChunk | None:
        """Take a chunk or a whole response, and give any new text to show."""
        self._usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or self._usage
        if not chunk.get("choices"):
            return None
        choice = chunk["choices"][0]
        self.has_choice = True
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = choice.get("delta") or choice.get("message") or {}
        for part in delta.get("tool_calls") or []:
            self._add_call(part)
        for name in delta.keys() - _STANDARD_FIELDS:
            self._add_field(name, delta[name])
        text = _text_of(delta.get("content") or delta.get("refusal") or "")
        new = self._content.feed(text) if text else None
        if not (new and self._holding):
            return new
        self._holding = CALL_START.startswith(self._content.text.lstrip()[: len(CALL_START)])
        return None if self._holding else TextChunk(self._content.text)

    def finish(self) -> list[TextChunk | Completion]:
        """Any text that was held back, and then the whole reply."""
        rest = self._content.finish()
        if self._holding:
            self._read_written_calls()
            rest = TextChunk(self._content.text) if self._content.text else None
        message = self._message()
        given = self._fields.get("reasoning_content") or self._fields.get("reasoning") or ""
        reasoning = f"{given}{self._content.reasoning}".strip()
        call, usage = self._call, self._usage
        asked = usage.get("prompt_tokens") or prompt_tokens(call.messages) + tool_tokens(call.tools)
        written = usage.get("completion_tokens") or message_tokens(message) + estimate(reasoning)
        details = usage.get("prompt_tokens_details") or {}
        cached = min(details.get("cached_tokens") or 0, asked)
        stored = details.get("cache_write_tokens") or 0
        completion = Completion(
            message,
            call.target.model,
            prompt=call.messages,
            reasoning=reasoning,
            prompt_tokens=asked,
            completion_tokens=written,
            cached_tokens=cached,
            exempt_tokens=0 if call.target.endpoint.preset.counts_cached_tokens else cached,
            cost_usd=call.target.cost_usd(asked, written, cached=cached, cache_writes=stored),
            trimmed_tokens=call.trimmed_tokens,
            cut_short=self.finish_reason == "length",
        )
        return [rest, completion] if rest else [completion]

    def _read_written_calls(self) -> None:
        """The embedded model, and a server with no tool parser, leave calls in the text."""
        text = self._content.text.lstrip()
        if not text.startswith(CALL_START):
            return
        self._content.text = ""
        for written in json_objects(text):
            arguments = json.dumps(written.get("arguments", {}))
            call = _PartialCall(None, name=str(written.get("name", "")), arguments=arguments)
            if call not in self._calls:
                self._calls.append(call)
        if not self._calls:
            raise Fault("bad_generation", "The model could not finish its tool call.")

    def _message(self) -> ChatMessage:
        calls: list[ToolCall] = []
        call_fields = {}
        for part in self._calls:
            usable = part.id and all(call.id != part.id for call in calls)
            call_id = part.id if usable else f"call_{secrets.token_hex(6)}"
            calls.append(ToolCall(id=call_id, name=part.name, arguments=part.arguments or "{}"))
            if part.fields:
                call_fields[call_id] = part.fields
        # A server can split an emoji's surrogate pair between two chunks.
        text = self._content.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return ChatMessage(
            role="assistant",
            content=text,
            tool_calls=calls,
            provider=self._call.target.origin,
            provider_fields=self._fields | ({CALL_FIELDS: call_fields} if call_fields else {}),
        )

    def _add_field(self, name: str, value: Any) -> None:
        known: Any = self._fields.get(name)
        streamed = name.startswith("reasoning") and isinstance(value, str | list)
        if streamed and type(known) is type(value):
            self._fields[name] = known + value
        elif value is not None:
            self._fields[name] = value

    def _add_call(self, part: Json) -> None:
        function = part.get("function") or {}
        call = self._continued_call(part, function.get("name"))
        if call is None:
            self._calls.append(call := _PartialCall(part.get("index"), part.get("id") or ""))
        arguments = function.get("arguments")
        call.name = call.name or function.get("name") or ""
        if arguments is not None:
            call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.fields |= {name: part[name] for name in part.keys() - _STANDARD_CALL_FIELDS}

    def _continued_call(self, part: Json, name: str | None) -> _PartialCall | None:
        """Gemini omits the index, and some servers give every call the index 0."""
        index = part.get("index")
        call = next((c for c in reversed(self._calls) if index in (None, c.index)), None)
        if call is None or not (name and call.name):
            return call
        unfinished = not call.arguments.rstrip().endswith("}")
        return call if unfinished and (part.get("id") or "") == call.id else None


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return str(content)
