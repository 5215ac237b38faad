"""How model services meter use, cache prompts and report their context windows."""

import json
import time
from collections import Counter

from tests.servers.llm_rules import Failure

CACHE_BLOCK_TOKENS = 128


class Allowance:
    """What each model has used of a limit that refills steadily."""

    def __init__(self):
        self._used = {}

    def used(self, model, limit, seconds):
        amount, since = self._used.get(model, (0, 0))
        return max(0, amount - (time.monotonic() - since) / seconds * limit) if limit else 0

    def add(self, model, amount, limit, seconds):
        self._used[model] = (self.used(model, limit, seconds) + amount, time.monotonic())


class Metered:
    """Groq's four limits, each by model. None is no limit."""

    def __init__(self, tokens_per_minute, minute_seconds):
        self.tokens_per_minute = tokens_per_minute
        self.requests_per_minute = None
        self.tokens_per_day = None
        self.requests_per_day = 100_000
        self.minute_seconds = minute_seconds
        self.tokens_today = Counter()
        self._requests_today = Counter()
        self._tokens = Allowance()
        self._requests = Allowance()

    def _refuse_over_limit(self, model, wanted):
        """`wanted` is the whole prompt and the cap: cached tokens come off only afterwards."""
        minute, tpm, rpm = self.minute_seconds, self.tokens_per_minute, self.requests_per_minute
        if tpm and wanted > tpm:
            about = f"`{model}` on tokens per minute (TPM): Limit {tpm}, Requested {wanted}"
            text = f"Request too large for model {about}"
            return Failure(413, text, "rate_limit_exceeded", details={"type": "tokens"})
        for unit, span, limit, used, asked in (
            ("tokens", "day", self.tokens_per_day, self.tokens_today[model], wanted),
            ("requests", "day", self.requests_per_day, self._requests_today[model], 1),
            ("tokens", "minute", tpm, self._tokens.used(model, tpm, minute), wanted),
            ("requests", "minute", rpm, self._requests.used(model, rpm, minute), 1),
        ):
            if limit and (excess := used + asked - limit) > 0:
                wait = excess / limit * (minute if span == "minute" else 86_400)
                text = (
                    f"Rate limit reached for model `{model}` on {unit} per {span} "
                    f"({unit[0].upper()}P{span[0].upper()}): "
                    f"Limit {limit}, Used {int(used)}, Requested {asked}"
                )
                return Failure(429, text, "rate_limit_exceeded", wait, {"type": unit})
        return None

    def _charge(self, model, tokens, exempt):
        """The response's headers, which are written before the exempt tokens come off."""
        minute, tpm = self.minute_seconds, self.tokens_per_minute
        owed, limit = self._tokens.used(model, tpm, minute) + tokens, tpm or 100_000_000
        self._tokens.add(model, tokens - exempt, tpm, minute)
        self._requests.add(model, 1, self.requests_per_minute, minute)
        self.tokens_today[model] += tokens - exempt
        self._requests_today[model] += 1
        used = self._requests_today[model]
        return {
            "x-ratelimit-limit-tokens": str(limit),
            "x-ratelimit-remaining-tokens": str(max(0, int(limit - owed))),
            "x-ratelimit-reset-tokens": f"{owed / limit * minute:.3f}s",
            "x-ratelimit-limit-requests": str(self.requests_per_day),
            "x-ratelimit-remaining-requests": str(self.requests_per_day - used),
            "x-ratelimit-reset-requests": f"{used * 1440 // self.requests_per_day}m1.5s",
        }


class PrefixCache:
    """Matches a request's exact start, tools first, in whole blocks."""

    def __init__(self):
        self.least_tokens = 1024
        self._seen = set()

    def read_and_store(self, body):
        parts = [body.get("tools"), *(list(message.values()) for message in body["messages"])]
        text, size = json.dumps(parts, ensure_ascii=False).encode(), CACHE_BLOCK_TOKENS * 4
        prefix, cached = body["model"], 0
        for start in range(0, len(text) - size + 1, size):
            prefix = hash((prefix, text[start : start + size]))
            cached += CACHE_BLOCK_TOKENS * (prefix in self._seen)
            self._seen.add(prefix)
        return cached if cached >= self.least_tokens else 0


def listed_window(api, tokens):
    """The fields that a server adds to an entry of `/models`."""
    return {
        "groq": {"context_window": tokens, "max_completion_tokens": 65_536},
        "vllm": {"max_model_len": tokens},
        "openrouter": {"context_length": tokens * 2, "top_provider": {"context_length": tokens}},
        "llama.cpp": {"meta": {"n_ctx_train": tokens * 4}},
    }.get(api, {})


def native_window(api, path, tokens, models, loaded):
    """The body that a server has at a path of its own API, or None."""
    if (api, path) == ("llama.cpp", "/props"):
        return {"default_generation_settings": {"n_ctx": tokens}}
    if (api, path) == ("ollama", "/api/ps"):
        return {"models": [{"name": f"{name}:latest", "context_length": tokens} for name in loaded]}
    if (api, path) == ("lm studio", "/api/v1/models"):
        listed = [
            {
                "key": name,
                "max_context_length": tokens * 4,
                "loaded_instances": [{"id": name, "config": {"context_length": tokens}}]
                * (name in loaded),
            }
            for name in models
        ]
        return {"models": listed}
    return None
