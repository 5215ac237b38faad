"""OpenAI's Responses API, as a translation from and to Chat Completions.

Some models take tools, or reason while they use them, only there.
"""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

PATH = "/responses"
# A message's field for the items that the model wrote. They hold its encrypted reasoning, which
# it needs again with the results of its calls.
OUTPUT_FIELD = "output_items"
SMALLEST_CAP = 16
_SAME_OPTIONS = ("model", "stream", "temperature", "top_p", "prompt_cache_key")
_TEXT_EVENTS = ("response.output_text.delta", "response.refusal.delta")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def request_body(chat: Json) -> Json:
    body = {name: chat[name] for name in _SAME_OPTIONS if name in chat}
    body["input"] = [item for message in chat["messages"] for item in _items(message)]
    # OpenAI keeps every response unless it is told not to.
    body |= {"store": False, "include": ["reasoning.encrypted_content"]}
    if cap := chat.get("max_completion_tokens") or chat.get("max_tokens"):
        body["max_output_tokens"] = max(cap, SMALLEST_CAP)
    if effort := chat.get("reasoning_effort"):
        body["reasoning"] = {"effort": effort}
    if wanted := chat.get("response_format"):
        body["text"] = {"format": {"type": "json_schema", **wanted["json_schema"]}}
    if tools := chat.get("tools"):
        # Strict is the default here, and would make every optional argument a required one.
        body["tools"] = [{"type": "function", **one["function"], "strict": False} for one in tools]
    return body


def in_chat_terms(complaint: str, body: Json) -> tuple[str, Json]:
    """A refusal and the options that met it, under the names that Chat Completions has for them."""
    options = {name: body[name] for name in _SAME_OPTIONS if name in body}
    if "reasoning" in body:
        options["reasoning_effort"] = body["reasoning"]["effort"]
    if "text" in body:
        options["response_format"] = body["text"]
    renamed = complaint.replace("reasoning.effort", "reasoning_effort")
    return renamed.replace("text.format", "response_format"), options


class Events:
    """Turns one response's events, or a whole response, into chat-completion chunks."""

    def __init__(self) -> None:
        self._has_text = False
        self._items: list[Json] = []

    def as_chunk(self, event: Json) -> Json:
        kind = event.get("type")
        if kind in _TEXT_EVENTS:
            self._has_text = True
            return {"choices": [{"delta": {"content": event["delta"]}}]}
        if kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind == "error":
            return {"error": event}
        elif kind in _LAST_EVENTS:
            return self._last_chunk(event["response"])
        elif "output" in event or "error" in event:
            return self._last_chunk(event)
        return {}

    def _last_chunk(self, response: Json) -> Json:
        if response.get("error"):
            return {"error": response["error"]}
        items = response.get("output") or self._items
        is_cut = response.get("status") == "incomplete"
        delta: Json = {}
        if not self._has_text:
            parts = [part for one in items if one["type"] == "message" for part in one["content"]]
            delta["content"] = "".join(one.get("text") or one.get("refusal", "") for one in parts)
        if calls := [item for item in items if item["type"] == "function_call" and not is_cut]:
            delta[OUTPUT_FIELD] = items
            delta["tool_calls"] = [
                {"index": index, "id": call["call_id"], "function": call}
                for index, call in enumerate(calls)
            ]
        usage = response.get("usage") or {}
        return {
            "choices": [{"delta": delta, "finish_reason": "length" if is_cut else "stop"}],
            "usage": {
                "prompt_tokens": usage.get("input_tokens"),
                "completion_tokens": usage.get("output_tokens"),
                "prompt_tokens_details": usage.get("input_tokens_details"),
            },
        }


def _items(message: Json) -> Iterator[Json]:
    calls, written = message.get("tool_calls", []), message.get(OUTPUT_FIELD, [])
    written_ids = [item["call_id"] for item in written if item["type"] == "function_call"]
    if message["role"] == "tool":
        result = {"call_id": message["tool_call_id"], "output": message["content"]}
        yield {"type": "function_call_output", **result}
    elif calls and written_ids == [call["id"] for call in calls]:
        yield from written
    else:
        if message["content"] or not calls:
            yield {"role": message["role"], "content": _content(message["content"])}
        for call in calls:
            yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _content(content: str | list[Json]) -> str | list[Json]:
    if isinstance(content, str):
        return content
    return [
        {"type": "input_text", "text": part["text"]}
        if part["type"] == "text"
        else {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
        for part in content
    ]
