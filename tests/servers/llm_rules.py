"""What real model services refuse, as their documentation and bug reports describe it."""

import json
from dataclasses import dataclass, field

import jsonschema

MESSAGE_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id", "reasoning"}
GROQ_DEFAULT_CAP = 2048
RETIRED_MODELS = {"llama-3.1-8b-instant", "llama-3.3-70b-versatile"}


@dataclass
class Failure:
    """An error response. `details` joins the body's `error` object."""

    status: int = 500
    message: str = "Internal server error"
    code: str | None = None
    retry_after: float | None = None
    details: dict = field(default_factory=dict)
    listed: bool = False  # the body is a list of one, as Gemini's are


def count_tokens(value):
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return -(-len(text.encode()) // 4)


def prompt_text(body):
    """Every message of a request as one string, for `in` checks."""
    return "\n".join(_text_of(message) for message in body["messages"])


def _text_of(message):
    content = message.get("content") or ""
    if isinstance(content, list):
        content = " ".join(part.get("text", "") for part in content)
    calls = [json.dumps(call["function"]) for call in message.get("tool_calls") or []]
    return " ".join([content, *calls])


def prompt_tokens(body):
    """A byte-based count of messages and schemas, close to a real tokenizer's on English."""
    schemas = sum(count_tokens(body[key]) for key in ("tools", "response_format") if key in body)
    return count_tokens(prompt_text(body)) + 4 * len(body["messages"]) + schemas


def answer_cap(body):
    return body.get("max_completion_tokens") or body.get("max_tokens") or 0


def refuse_broken_history(body):
    waiting = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return Failure(400, "A 'tool' message must answer a preceding 'tool_calls'")
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = {call["id"] for call in message.get("tool_calls") or []}
    return Failure(400, "'tool_calls' must be followed by their results") if waiting else None


def refuse_as_groq(body):
    if body["model"] in RETIRED_MODELS:
        return Failure(404, f"The model `{body['model']}` does not exist", "model_not_found")
    for message in body["messages"]:
        unknown = set(message) - MESSAGE_FIELDS
        for call in message.get("tool_calls") or []:
            unknown |= set(call) - {"id", "type", "function"}
        if unknown:
            return Failure(400, f"'messages' : property '{unknown.pop()}' is unsupported")
    if len(body.get("tools") or []) > 128:
        return Failure(400, "'tools' : maximum number of items is 128")
    if "gpt-oss" in body["model"] and body.get("reasoning_effort") == "none":
        return Failure(400, "`reasoning_effort` must be one of `low`, `medium`, or `high`")
    wanted = body.get("response_format", {}).get("json_schema")
    if wanted and (body.get("stream") or body.get("tools")):
        return Failure(400, "response_format json_schema combines with neither streaming nor tools")
    if wanted and wanted.get("strict") and not _is_strict(wanted["schema"]):
        return Failure(400, "invalid JSON schema for response_format: `required` is incomplete")
    return None


def refuse_as_openai(body, on_responses):
    """The rules of its reasoning models. `body` is in the terms of Chat Completions."""
    model, effort = body["model"], body.get("reasoning_effort")
    if not model.startswith(("gpt-5", "gpt-6")):
        return None
    if model.endswith("-pro") and not on_responses:
        text = "This model is only supported in v1/responses and not in v1/chat/completions."
        return Failure(404, text)
    if "max_tokens" in body:
        return Failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    if model == "gpt-6-astra" and effort in ("none", "minimal"):
        name = "" if on_responses else "'reasoning_effort' does not support "
        return Failure(400, f"Unsupported value: {name}'{effort}'. Supported: 'low', 'medium'.")
    if body.get("tools") and effort != "none" and not on_responses:
        return Failure(
            400,
            f"Function tools with reasoning_effort are not supported for {model} in "
            "/v1/chat/completions. To use function tools, use /v1/responses or set "
            "reasoning_effort to 'none'.",
        )
    if effort != "none" and body.get("temperature", 1) != 1:
        return Failure(
            400, "Unsupported parameter: 'temperature' is not supported with this model."
        )
    return None


def refuse_as_gemini(body):
    model, effort = body["model"], body.get("reasoning_effort")
    if not model.startswith("gemini"):
        return None
    if "pro" in model and effort == "none":
        text = "Budget 0 is invalid. This model only works in thinking mode."
    elif model.startswith("gemini-3") and "pro" in model and effort == "minimal":
        text = "Thinking level MINIMAL is not supported for this model."
    elif model.startswith("gemini-3") and any(
        "extra_content" not in message["tool_calls"][0]
        for message in body["messages"]
        if message.get("tool_calls")
    ):
        text = "Function call is missing a thought_signature in functionCall parts."
    else:
        return None
    return Failure(400, text, details={"code": 400, "status": "INVALID_ARGUMENT"}, listed=True)


def gemini_quota(period, retry_seconds):
    """Its message and its hint are the same for the "Day" and the "Minute"."""
    quota = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [quota]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{retry_seconds}s"},
    ]
    fields = {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Failure(429, "You exceeded your current quota.", details=fields, listed=True)


def _is_strict(node):
    if isinstance(node, list):
        return all(map(_is_strict, node))
    if not isinstance(node, dict):
        return True
    if node.get("type") == "object" and (
        node.get("additionalProperties") is not False
        or set(node.get("required", [])) != set(node.get("properties", {}))
    ):
        return False
    return all(map(_is_strict, node.values()))


def refuse_tool_calls(body, calls):
    """Groq checks the model's tool calls itself."""
    offered = {tool["function"]["name"]: tool["function"] for tool in body.get("tools") or []}
    for name, arguments in calls:
        if not offered or body.get("tool_choice") == "none":
            problem = "Tool choice is none, but model called a tool"
        elif name not in offered:
            problem = f"attempted to call tool '{name}' which was not in request.tools"
        elif not jsonschema.Draft202012Validator(offered[name]["parameters"]).is_valid(arguments):
            problem = f"parameters for tool {name} did not match schema"
        else:
            continue
        generation = json.dumps({"name": name, "arguments": arguments})
        return Failure(400, problem, "tool_use_failed", details={"failed_generation": generation})
    return None


def plainest_instance(schema, root=None):
    """A value that fits the schema: empty lists, first choices, highest scores."""
    root = root or schema
    if "$ref" in schema:
        return plainest_instance(root["$defs"][schema["$ref"].rsplit("/", 1)[1]], root)
    if "anyOf" in schema:
        return plainest_instance(schema["anyOf"][0], root)
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    match schema.get("type"):
        case "object":
            fields = schema.get("properties", {})
            return {name: plainest_instance(part, root) for name, part in fields.items()}
        case "array":
            count = schema.get("minItems", 0)
            return [plainest_instance(schema["items"], root) for _ in range(count)]
        case "integer" | "number":
            return schema.get("maximum", schema.get("minimum", 1))
        case "boolean":
            return False
        case "string":
            return "x" * schema.get("minLength", 0)
    return None
