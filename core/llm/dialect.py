"""Writes request bodies the way that one model accepts them, and learns from its refusals."""

import hashlib
import json
import re
from typing import Any

from core.llm import responses_api
from core.llm.engine import Call, Fault, Schema
from core.llm.faults import RESPONSES_API
from core.llm.replies import CALL_FIELDS
from core.llm.schemas import json_objects, strict
from core.llm.targets import Target
from core.types.llm import ChatMessage, ToolCall

Json = dict[str, Any]

_OPTIONS = (
    "stream_options",
    "response_format",
    "temperature",
    "top_p",
    "prompt_cache_key",
    "reasoning_effort",
    "chat_template_kwargs",
    "stream",
)
_DEMAND = re.compile(r"missing|must be (passed|provided|included|sent)|required", re.I)
# The least thinking that a model may accept, in the order in which they are tried.
_EFFORTS = ("none", "minimal", "low")
_MUST_THINK = re.compile(r"\b(?:thinking|budget|reasoning|invalid argument|none|minimal)\b", re.I)
# Google's documented stand-in, for a tool call that another model made.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class Dialect:
    def __init__(self, target: Target) -> None:
        self.thinks_first = False  # its reasoning comes with no opening marker
        self._preset = target.endpoint.preset
        self._model = target.model
        self._origin = target.origin
        self._cap_field = self._preset.cap_field
        self._refused: set[str] = set()
        self._demanded: set[str] = set()
        self._must_alternate = False
        self._needs_signatures = self._preset.needs_signatures
        self._refused_efforts: set[str] = set()
        self._tools_forbid_reasoning = False
        self._uses_responses: bool | None = None  # None until the server has asked for it

    def request(self, call: Call, schema: Schema | None) -> tuple[str, Json]:
        """The path to post to, and the body."""
        body = self._body(call, schema)
        if self._uses_responses:
            return responses_api.PATH, responses_api.request_body(body)
        for message in body["messages"]:
            message.pop(responses_api.OUTPUT_FIELD, None)
        return "/chat/completions", body

    def learn(self, fault: Fault, path: str, body: Json) -> None:
        """Change later requests, if the fault names something to leave out, add or change."""
        complaint = fault.detail
        if path == responses_api.PATH:
            if fault.kind == "missing":  # A gateway passed the advice on, and lacks the API.
                self._uses_responses, self._tools_forbid_reasoning = False, True
            elif "encrypted" in complaint:  # It was written for another organisation's key.
                self._refused.add(responses_api.OUTPUT_FIELD)
            else:
                self._learn_option(*responses_api.in_chat_terms(complaint, body))
        elif fault.kind == "refused":
            against_tools = "tools" in body and "tools" in complaint and "reasoning" in complaint
            if against_tools or re.search(RESPONSES_API, complaint):
                self._uses_responses = self._uses_responses is not False
            elif not self._learn_messages(complaint, body):
                self._learn_option(complaint, body)

    def gave_up(self) -> None:
        """No effort cured the refusal, so the effort was not its cause."""
        self._refused_efforts.clear()

    def _body(self, call: Call, schema: Schema | None) -> Json:
        """No `tool_choice` is ever sent: Ollama lacks it, and `none` makes Groq fail calls."""
        messages = _alternating(call.messages) if self._must_alternate else call.messages
        body: Json = {"model": self._model, "messages": list(map(self._message, messages))}
        if schema is None:
            body["stream"] = True
            if self._preset.client == "openai" and "stream" not in self._refused:
                body["stream_options"] = {"include_usage": True}
        elif self._preset.enforces_schema:
            body["response_format"] = _response_format(schema)
        if call.max_tokens:
            body[self._cap_field] = call.max_tokens
        if call.temperature is not None:
            body["temperature"] = min(call.temperature, self._preset.max_temperature)
        if call.target.top_p:
            body["top_p"] = call.target.top_p
        if self._preset.takes_cache_key:
            body["prompt_cache_key"] = _cache_key(call)
        if self._model.startswith("anthropic/") and "cache_control" not in self._refused:
            _mark_for_cache(body["messages"])
        body |= self._thinking(call.thinking)
        if call.tools:
            body["tools"] = [{"type": "function", "function": t.model_dump()} for t in call.tools]
            if self._tools_forbid_reasoning:
                body["reasoning_effort"] = "none"
        return self._without_refused(body)

    def _without_refused(self, body: Json) -> Json:
        if body.get("reasoning_effort") in self._refused_efforts:
            del body["reasoning_effort"]
            if left := [effort for effort in _EFFORTS if effort not in self._refused_efforts]:
                body["reasoning_effort"] = left[0]
        return {name: value for name, value in body.items() if name not in self._refused}

    def _learn_messages(self, complaint: str, body: Json) -> bool:
        named = set(re.findall(r"\w+", complaint))
        replayed = {name for message in body["messages"] for name in message}
        replayed -= {"role", "content", "tool_calls", "tool_call_id"}
        if "alternate" in named:
            self._must_alternate = True
        elif "cache_control" in named:
            self._refused.add("cache_control")
        elif "thought_signature" in named:
            self._needs_signatures = True
        elif _DEMAND.search(complaint) and (wanted := named & {"reasoning_content", "reasoning"}):
            self._demanded.add(max(wanted, key=len))
        elif named & replayed:
            self._refused |= named & replayed
        else:
            return False
        return True

    def _learn_option(self, complaint: str, body: Json) -> None:
        named = set(re.findall(r"\w+", complaint))
        named |= {"response_format"} if "json_schema" in named else set()
        options = [name for name in _OPTIONS if name in named & body.keys()]
        effort = body.get("reasoning_effort")
        names_a_value = options == ["reasoning_effort"] and named & {*_EFFORTS, "medium"}
        if effort and (names_a_value or (not options and _MUST_THINK.search(complaint))):
            self._refused_efforts.update(_EFFORTS[: _EFFORTS.index(effort) + 1])
        elif {"max_tokens", "max_completion_tokens"} <= named and "max_tokens" in body:
            self._cap_field = "max_completion_tokens"
        else:
            self._refused.update(options[:1])

    def _thinking(self, wanted: bool | None) -> Json:
        if "gpt-oss" in self._model:
            # It cannot stop thinking, and its default effort spends a free tier quickly.
            return {} if wanted else {"reasoning_effort": "low"}
        return dict(self._preset.thinking_off) if wanted is False else {}

    def _message(self, message: ChatMessage) -> Json:
        own = message.provider == self._origin and self._preset.takes_own_fields
        fields = dict(message.provider_fields) if own else {}
        call_fields = fields.pop(CALL_FIELDS, {})
        wire: Json = {"role": message.role, "content": _content(message)}
        if message.role == "tool":
            wire["tool_call_id"] = message.tool_call_id
        if message.role == "assistant":
            wire |= dict.fromkeys(self._demanded, " ")
        if message.tool_calls:
            calls = [_tool_call(call) | call_fields.get(call.id, {}) for call in message.tool_calls]
            if self._needs_signatures:
                calls[0].setdefault("extra_content", _NO_SIGNATURE)
            wire |= {"tool_calls": calls, "content": message.content or None}
        return wire | {name: value for name, value in fields.items() if name not in self._refused}


def _alternating(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Join neighbours of one role, which some chat templates refuse."""
    joined: list[ChatMessage] = []
    for message in messages:
        if joined and joined[-1].role == message.role != "tool":
            earlier = joined.pop()
            content = f"{earlier.content}\n\n{message.content}"
            both = {"content": content, "images": earlier.images + message.images}
            message = message.model_copy(update=both)
        joined.append(message)
    return joined


def _cache_key(call: Call) -> str:
    """The same for calls that start alike, so that they reach the machine that has the cache."""
    start = [*(tool.name for tool in call.tools), *(one.content for one in call.messages[:1])]
    return hashlib.sha256(json.dumps(start).encode()).hexdigest()[:32]


def _mark_for_cache(messages: list[Json]) -> None:
    """Claude, behind a gateway such as OpenRouter, caches only up to a marked message.

    The ones worth marking are those that the next call repeats: the system prompt, the end of
    the history, and the newest tool result.
    """
    question = max((n for n, one in enumerate(messages) if one["role"] == "user"), default=0)
    for number in {0, max(question - 1, 0), len(messages) - 1} - {question}:
        if (text := messages[number]["content"]) and isinstance(text, str):
            part = {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
            messages[number]["content"] = [part]


def _content(message: ChatMessage) -> str | list[Json]:
    if not message.images:
        return message.content
    images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    return [{"type": "text", "text": message.content}, *images]


def _tool_call(call: ToolCall) -> Json:
    # Servers parse the arguments of earlier calls, and refuse a history with broken JSON.
    arguments = json.dumps(next(json_objects(call.arguments), {}), ensure_ascii=False)
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _response_format(schema: Schema) -> Json:
    tight = strict(schema.definition)
    wanted = {"name": schema.name, "strict": bool(tight), "schema": tight or schema.definition}
    return {"type": "json_schema", "json_schema": wanted}
