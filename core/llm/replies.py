"""Builds one reply out of chat-completion chunks, or out of a whole response."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from core.llm.call_filter import CallFilter
from core.llm.engine import Call, Fault
from core.llm.thinking import ThinkFilter
from core.llm.tokens import estimate, message_tokens, prompt_tokens, tool_tokens
from core.llm.written_calls import read_calls
from core.types.llm import ChatMessage, Completion, TextChunk, ToolCall

Json = dict[str, Any]

# In `provider_fields`: the provider's own fields of each tool call, by the call's id.
CALL_FIELDS = "tool_calls"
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
    def __init__(self, call: Call, *, is_json: bool = False, thinks_first: bool = False) -> None:
        """`thinks_first`: the model's reasoning is known to come with no opening marker."""
        self.finish_reason = ""
        self.has_choice = False
        self.content = ThinkFilter(thinks_first)
        self._call = call
        self._written = None if is_json else CallFilter(call.tools)
        self._calls: list[_PartialCall] = []
        self._fields: Json = {}
        self._usage: Json = {}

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
        return self._without_calls(self.content.feed(text)) if text else None

    def finish(self) -> list[TextChunk | Completion]:
        """Any text that was held back, and then the whole reply."""
        held = [self._without_calls(self.content.finish())]
        held += [self._written.finish()] if self._written else []
        markup = self._written.markup if self._written else ""
        # The last value of a call that was cut off would pass for a whole one.
        if markup and not self._calls and self._call.tools and self.finish_reason != "length":
            written = read_calls(markup, self._call.tools)
            self._calls = [_PartialCall(None, "", *call) for call in written]
        completion = self._completion()
        if markup and not self._calls:
            sentence = "The model kept writing tool calls that could not be used."
            raise Fault("bad_generation", sentence, discarded=completion)
        return [*filter(None, held), completion]

    def _without_calls(self, chunk: TextChunk | None) -> TextChunk | None:
        return self._written.feed(chunk) if chunk and self._written else chunk

    def _completion(self) -> Completion:
        message = self._message()
        given = self._fields.get("reasoning_content") or self._fields.get("reasoning") or ""
        reasoning = f"{given}{self.content.reasoning}".strip()
        call, usage = self._call, self._usage
        asked = usage.get("prompt_tokens") or prompt_tokens(call.messages) + tool_tokens(call.tools)
        written = usage.get("completion_tokens") or message_tokens(message) + estimate(reasoning)
        # Gemini charges for thinking, and has it in the total alone.
        written = max(written, (usage.get("total_tokens") or 0) - asked)
        details = usage.get("prompt_tokens_details") or {}
        cached = min(details.get("cached_tokens") or 0, asked)
        stored = details.get("cache_write_tokens") or 0
        return Completion(
            message,
            call.target.model,
            call.target.endpoint.provider,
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

    def _message(self) -> ChatMessage:
        calls: list[ToolCall] = []
        call_fields = {}
        for part in self._calls:
            usable = part.id and all(call.id != part.id for call in calls)
            call_id = part.id if usable else f"call_{secrets.token_hex(6)}"
            calls.append(ToolCall(id=call_id, name=part.name, arguments=part.arguments or "{}"))
            if part.fields:
                call_fields[call_id] = part.fields
        text = (self._written or self.content).text
        # A server can split an emoji's surrogate pair between two chunks.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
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
        return "".join(p.get("text") or "" for p in content if p.get("type", "text") == "text")
    return str(content)
