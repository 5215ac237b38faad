"""Reads a provider's error response as a `Fault`."""

import json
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
RESPONSES_API = r"(?i)(?:use|in) (?:the )?(?:/?v1/responses|responses (?:API|endpoint))"
# These come with any status: llama.cpp gives a template's complaint a 500, and OpenAI a 404.
_REFUSALS = {
    "enable-auto-tool-choice|does not support tools|requires --jinja": (
        "is not set up for tool calls with this model"
    ),
    "must alternate": "refused the order of the messages",
    RESPONSES_API: "wants its Responses API for this model",
}


def read_error(
    endpoint: Endpoint, status: int | None, body: object, headers: Mapping[str, str]
) -> Fault:
    """`status` is None for an error that came inside a stream."""
    error = _error_object(body)
    if status is None:
        named = error.get("status_code") or error.get("code")
        status = named if isinstance(named, int) else None
    text = f"{error.get('message', '')} {error.get('code') or ''}".strip()
    quotas, hint = _google_details(error)
    fault = _classify(endpoint.preset.label, status, f"{text} {quotas}")
    for key in endpoint.keys:
        text = text if key == "none" else text.replace(key, "[key]")
    fault.detail = f"{status or 'In the stream'}: {text[:DETAIL_CHARACTERS]}"
    if fault.kind == "bad_key":
        fault.detail = "Check the key in the settings."  # Servers quote part of it.
    # Gemini hints at a retry within the minute even when the day's quota is gone.
    if "PerDay" not in f"{text} {quotas}":
        fault.retry_after = retry_after(headers, f"{text} {hint}")
    fault.generation = str(error.get("failed_generation") or "")
    return fault


def connection_fault(endpoint: Endpoint, error: BaseException) -> Fault:
    """The SDKs call a refused or dropped connection a timeout, so aiohttp's own error decides."""
    import aiohttp

    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)

    def caused_by(kind: type[BaseException]) -> bool:
        return any(isinstance(cause, kind) for cause in causes)

    label, address = endpoint.preset.label, endpoint.address
    unreachable = f"{label} cannot be reached right now."
    if caused_by(aiohttp.ConnectionTimeoutError):
        return Fault("silent", unreachable, f"No connection to {address} could be made in time.")
    if caused_by(TimeoutError):
        detail = f"{address} stayed silent; see llm.timeout_seconds."
        return Fault("silent", f"{label} did not answer in time.", detail)
    if caused_by(aiohttp.ClientSSLError):
        detail = f"TLS with {address} failed. Check its certificate, and that it speaks https."
        return Fault("missing", unreachable, detail)
    if caused_by(aiohttp.ClientConnectorDNSError):
        return Fault("down", unreachable, f"The host name in {address} was not found.")
    if caused_by(ConnectionRefusedError):
        detail = f"Nothing listens at {address}. Is the server running?"
        return Fault("down", f"{label} refused the connection.", detail)
    detail = f"The connection to {address} failed. Is the server up?"
    return Fault("down", f"{label} is not answering right now.", detail)


def _error_object(body: object) -> dict[str, Any]:
    """Groq's client keeps the outer `error` key, openai's strips it, and Gemini sends a list."""
    if isinstance(body, list) and body:
        return _error_object(body[0])
    if not isinstance(body, dict):
        return {"message": str(body or "")}
    if body.get("error"):
        return _error_object(body["error"])
    return {"message": str(body.get("detail", ""))} | body


def _google_details(error: dict[str, Any]) -> tuple[str, str]:
    """The ids of the quotas that were passed, and the hint of when to retry."""
    details = json.dumps(error.get("details"))
    delays = re.findall(r'"retryDelay": "([^"]+)"', details)
    quotas = re.findall(r'"quotaId": "([^"]+)"', details)
    return " ".join(quotas), "".join(f"retry in {delay}" for delay in delays[:1])


def _classify(label: str, status: int | None, text: str) -> Fault:
    if "tool_use_failed" in text or "json_validate_failed" in text:
        return Fault("bad_generation", "The model kept writing replies that could not be used.")
    if "output_parse_failed" in text:
        return Fault("garbled", "The model kept writing replies that could not be used.")
    if status == 401 or (status in (400, 403) and re.search(r"api.?key", text, re.I)):
        return Fault("bad_key", f"{label} refused the API key.")
    if fault := _limit_fault(label, status, text):
        return fault
    if status == 413 or _OVERFLOW.search(text):
        window = _WINDOW.search(text)
        sentence = "The message is too long for the model's context window."
        return Fault("overflow", sentence, limit=int(window[1]) if window else None)
    if refusal := next((said for sign, said in _REFUSALS.items() if re.search(sign, text)), None):
        return Fault("refused", f"{label} {refusal}.")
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
