"""Reads a provider's error response as a `Fault`."""

import re
from collections.abc import Mapping
from typing import Any

from core.llm.engine import Fault
from core.llm.rate_windows import retry_after
from core.llm.targets import Endpoint

DETAIL_CHARACTERS = 400
_DAILY = re.compile(r"per.?day|\b[TR]PD\b|insufficient_quota|credit balance", re.I)
_PER_MINUTE = re.compile(r"tokens per min|\bTPM\b", re.I)
_OVERFLOW = re.compile(
    r"context.(length|size|window)|(prompt|input) is too long|reduce the length|too many tokens"
    r"|maximum (model length|number of tokens)|max_model_len",
    re.I,
)
_WINDOW = re.compile(r"(?:context length is|context size \(|tokens >|allowed \() ?(\d+)", re.I)
_NO_TOOLS = re.compile(r"enable-auto-tool-choice|does not support tools")


def read_error(
    endpoint: Endpoint, status: int | None, body: object, headers: Mapping[str, str]
) -> Fault:
    """`status` is None for an error that came inside a stream."""
    error = _error_object(body)
    if status is None:
        named = error.get("status_code") or error.get("code")
        status = named if isinstance(named, int) else None
    text = f"{error.get('message', '')} {error.get('code') or ''}".strip()
    fault = _classify(endpoint.preset.label, status, text)
    for key in endpoint.keys:
        text = text if key == "none" else text.replace(key, "[key]")
    fault.detail = f"{status or 'In the stream'}: {text[:DETAIL_CHARACTERS]}"
    if fault.kind == "bad_key":
        fault.detail = "Check the key in the settings."  # Servers quote part of it.
    fault.retry_after = retry_after(headers, text)
    fault.generation = str(error.get("failed_generation") or "")
    return fault


def _error_object(body: object) -> dict[str, Any]:
    """Groq's client keeps the outer `error` key, openai's strips it, and Gemini sends a list."""
    if isinstance(body, list) and body:
        return _error_object(body[0])
    if not isinstance(body, dict):
        return {"message": str(body or "")}
    if body.get("error"):
        return _error_object(body["error"])
    return {"message": str(body.get("detail", ""))} | body


def _classify(label: str, status: int | None, text: str) -> Fault:
    if "tool_use_failed" in text or "json_validate_failed" in text:
        return Fault("bad_generation", "The model kept writing replies that could not be used.")
    if status == 401 or (status in (400, 403) and re.search(r"api.?key", text, re.I)):
        return Fault("bad_key", f"{label} refused the API key.")
    if fault := _limit_fault(label, status, text):
        return fault
    if status == 413 or _OVERFLOW.search(text):
        window = _WINDOW.search(text)
        sentence = "The message is too long for the model's context window."
        return Fault("overflow", sentence, limit=int(window[1]) if window else None)
    if _NO_TOOLS.search(text):
        return Fault("refused", f"{label} is not set up for tool calls with this model.")
    if "must alternate" in text:  # llama.cpp reports a template's complaint as a 500.
        return Fault("refused", f"{label} refused the order of the messages.")
    if status is None or status >= 500 or status in (408, 409, 498):
        return Fault("down", f"{label} is not answering right now.")
    if status == 404 and "model" not in text.lower():
        return Fault("missing", f"{label} is not at the configured address; does it end in /v1?")
    if status == 404:
        return Fault("missing", f"{label} does not have the model that is configured.")
    return Fault("refused", f"{label} refused the request.")


def _limit_fault(label: str, status: int | None, text: str) -> Fault | None:
    limit, requested = _number("Limit", text), _number("Requested", text)
    oversized = status == 413 or (limit and requested and requested > limit)
    if oversized and _PER_MINUTE.search(text):
        amount = f"{limit:,} tokens" if limit else "tokens"
        sentence = f"The request is larger than the provider's limit of {amount} per minute."
        return Fault("too_large", sentence, limit=limit, requested=requested)
    if status == 402 or (status in (400, 413, 429) and _DAILY.search(text)):
        tokens = limit if "tokens per day" in text else None
        return Fault("quota", f"{label}'s allowance is used up for now.", limit=tokens)
    if status == 429 or (status is None and "rate_limit" in text):
        return Fault("limited", f"{label} is at its rate limit right now.")
    return None


def _number(name: str, text: str) -> int | None:
    found = re.search(rf"\b{name}:? ~?(\d+(?:,\d{{3}})*)", text)
    return int(found[1].replace(",", "")) if found else None
