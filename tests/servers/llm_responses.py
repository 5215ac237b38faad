"""The model stand-in's side of OpenAI's Responses API. The SDK's own types check what it sends."""

import json
import re

from aiohttp import web

from tests.servers.llm_rules import Failure

OPTIONS = {"model", "input", "stream", "store", "include", "tools", "text", "reasoning"}
OPTIONS |= {"temperature", "top_p", "max_output_tokens", "prompt_cache_key", "instructions"}
ITEM_FIELDS = {
    "message": {"role", "content", "status", "phase"},
    "reasoning": {"summary", "encrypted_content"},
    "function_call": {"call_id", "name", "arguments", "status"},
    "function_call_output": {"call_id", "output"},
}


def refuse(body):
    unknown = set(body) - OPTIONS
    for item in body["input"]:
        unknown |= set(item) - {"type", "id"} - ITEM_FIELDS[item.get("type", "message")]
    if unknown:
        return Failure(400, f"Unknown parameter: '{unknown.pop()}'.")
    if any("name" not in tool for tool in body.get("tools", [])):
        return Failure(400, "Missing required parameter: 'tools[0].name'.")
    if body.get("max_output_tokens", 16) < 16:
        return Failure(400, "Invalid 'max_output_tokens': integer below minimum value.")
    for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
        if item.get("type") == "reasoning" and not item.get("encrypted_content"):
            return Failure(404, "Item not found. Items are not persisted when `store` is false.")
        if item.get("type") == "reasoning" and "id" not in following:
            return Failure(400, "An item was provided without its required following item.")
    return None


def as_chat(body):
    """The same request in the terms of Chat Completions, which rules and scripts are written in."""
    messages = []
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "message":
            messages.append({"role": item["role"], "content": item["content"]})
        elif kind == "function_call_output":
            result = {"tool_call_id": item["call_id"], "content": item["output"]}
            messages.append({"role": "tool", **result})
        elif kind == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": item["call_id"], "type": "function", "function": function}
            messages[-1].setdefault("tool_calls", []).append(call)
    chat = {
        "messages": messages,
        "tools": [{"type": "function", "function": tool} for tool in body.get("tools", [])],
        "max_completion_tokens": body.get("max_output_tokens"),
        "reasoning_effort": body.get("reasoning", {}).get("effort"),
        "response_format": "text" in body and {"json_schema": body["text"]["format"]},
    }
    chat |= {name: body.get(name) for name in ("model", "stream", "temperature")}
    return {name: value for name, value in chat.items() if value}


async def send(request, body, reply, calls, usage, headers):
    whole = _response(body, reply, calls, usage)
    if not body.get("stream"):
        return web.json_response(whole, headers=headers)
    events = [{"type": "response.created", "response": whole | {"output": [], "usage": None}}]
    for piece in reply.chunks or re.findall(r"\S+\s*|\s+", reply.text):
        events.append({"type": "response.output_text.delta", "delta": piece})
    if not reply.breaks:
        events += [{"type": "response.output_item.done", "item": one} for one in whole["output"]]
        events.append({"type": f"response.{whole['status']}", "response": whole})
    response = web.StreamResponse(headers={"content-type": "text/event-stream", **headers})
    await response.prepare(request)
    for event in events:  # No [DONE] follows them.
        await response.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
    return response


def _response(body, reply, calls, usage):
    from openai.types.responses import Response

    output = [{"type": "reasoning", "id": "rs_1", "summary": []}]
    if "reasoning.encrypted_content" in body.get("include", []):
        output[0]["encrypted_content"] = "c2VhbGVk"
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        message = {"role": "assistant", "status": "completed", "content": content}
        output.append({"type": "message", "id": "msg_1", **message})
    for call in calls:
        ids = {"id": f"fc_{call['id']}", "call_id": call["id"]}
        output.append({"type": "function_call", **ids, **call["function"]})
    whole = {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": body["model"],
        "status": "incomplete" if reply.finish_reason == "length" else "completed",
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": body.get("tools", []),
        "usage": {
            "input_tokens": usage["prompt_tokens"],
            "input_tokens_details": usage["prompt_tokens_details"] | {"cache_write_tokens": 0},
            "output_tokens": usage["completion_tokens"],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage["total_tokens"],
        },
    }
    Response.model_validate(whole)
    return whole
