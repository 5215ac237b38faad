"""A scripted stand-in for Groq (at `url`) and an OpenAI-compatible server (at `openai_url`)."""

import asyncio
import json
import re
import zlib
from collections import deque
from dataclasses import dataclass, field, replace
from itertools import count

from aiohttp import web

from tests.servers import llm_responses as responses
from tests.servers import llm_rules as rules
from tests.servers.base import LoopbackServer
from tests.servers.llm_limits import Metered, PrefixCache, listed_window, native_window
from tests.servers.llm_rules import Failure, prompt_text, prompt_tokens

__all__ = ["Failure", "ModelServer", "Reply", "call", "prompt_text", "prompt_tokens"]


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (tool name, arguments) pairs
    reasoning: str = ""
    delay: float = 0  # seconds before the response starts
    chunks: list | None = None  # the streamed pieces; by default, the words of `text`
    chunk_delay: float = 0
    breaks: bool = False  # the connection drops after the last piece of text
    finish_reason: str | None = None
    fields: dict = field(default_factory=dict)  # a provider's own message fields
    call_fields: dict = field(default_factory=dict)  # and those of its tool calls


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


class ModelServer(Metered, LoopbackServer):
    """A reply is a str, a dict (sent as JSON), a Reply, a Failure, or a function of the body."""

    def __init__(self, *, tokens_per_minute=None, context_limit=131_072, minute_seconds=60.0):
        super().__init__(tokens_per_minute, minute_seconds)
        self.fallback = "Hello."  # answers once the queue is empty
        self.transcript = "Hello from a voice message."
        self.models = ["openai/gpt-oss-120b", "openai/gpt-oss-20b", "test-model"]
        self.valid_keys = None  # None accepts any key
        self.lists_to_bearer = True  # Anthropic's list of models wants the key in another header
        self.has_responses_api = True
        self.refuse = lambda body: None  # one more rule, giving a Failure or None
        self.plain = False  # a minimal server: no streaming, usage or rate-limit headers
        self.obeys_cap = False  # whether a scripted reply is cut at the request's own cap
        self.context_limit = context_limit
        # How `openai_url` reports that: "vllm", "openrouter", "llama.cpp", "lm studio", "ollama".
        self.window_api = "vllm"
        self.loaded = set()  # the models in memory
        self.cache = PrefixCache()
        self.usages = []
        self.requests = []  # the body of every chat request, refused ones too
        self.responses_requests = []  # those to the Responses API, before translation
        self.keys = []  # the key that each of them carried
        self.refusals = []
        self.uploads = []  # (filename, bytes) sent for transcription
        self._queue = deque()
        self._by_schema = {}
        self._ids = count(1)

    @classmethod
    def groq_free(cls, minute_seconds=60.0):
        server = cls(tokens_per_minute=8000, minute_seconds=minute_seconds)
        server.requests_per_minute, server.requests_per_day = 30, 1000
        server.tokens_per_day = 200_000
        return server

    @property
    def openai_url(self):
        return f"{self.url}/v1"

    @property
    def chat_requests(self):
        """The requests that asked for no JSON schema."""
        return [body for body in self.requests if not _schema_of(body)]

    def schema_requests(self, name):
        return [body for body in self.requests if _schema_of(body).get("name") == name]

    def queue(self, *replies):
        """Answer the next requests in order. Those with a JSON schema leave the queue alone."""
        self._queue.extend(replies)

    def on_schema(self, name, *replies):
        """Answer requests for the named schema in order; the last reply repeats."""
        self._by_schema[name] = deque(replies)

    def add_routes(self, app):
        for prefix in ("/openai/v1", "/v1"):
            app.router.add_post(f"{prefix}/chat/completions", self._chat)
            app.router.add_post(f"{prefix}/audio/transcriptions", self._transcribe)
            app.router.add_post(f"{prefix}/embeddings", self._embed)
            app.router.add_get(f"{prefix}/models", self._list_models)
        app.router.add_post("/v1/responses", self._respond)
        for path in ("/props", "/api/ps", "/api/v1/models"):
            app.router.add_get(path, self._tell_window)
        app.router.add_post("/api/generate", self._load)

    def _next_reply(self, body):
        if not (wanted := _schema_of(body)):
            reply = self._queue.popleft() if self._queue else self.fallback
        elif replies := self._by_schema.get(wanted["name"]):
            reply = replies.popleft() if len(replies) > 1 else replies[0]
        else:
            reply = rules.plainest_instance(wanted["schema"])
        reply = reply(body) if callable(reply) else reply
        reply = json.dumps(reply) if isinstance(reply, dict) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    def _answer(self, request, body, on_responses=False):
        self.requests.append(body)
        self.keys.append(_key_of(request))
        return (
            self._refuse_key(request)
            or rules.refuse_broken_history(body)
            or (request.path.startswith("/openai") and rules.refuse_as_groq(body))
            or rules.refuse_as_openai(body, on_responses)
            or rules.refuse_as_gemini(body)
            or self.refuse(body)
            or self._refuse_size(body)
            or self._next_reply(body)
        )

    async def _respond(self, request):
        if not self.has_responses_api:
            raise web.HTTPNotFound
        self.responses_requests.append(sent := await request.json())
        reply = responses.refuse(sent) or self._answer(
            request, body := responses.as_chat(sent), True
        )
        if isinstance(reply, Failure):
            return self._fail(reply)
        if self.obeys_cap and rules.answer_cap(body):
            reply = _cut_at(reply, rules.answer_cap(body))
        usage, headers = self._meter(body, reply, groq=False)
        await asyncio.sleep(reply.delay)
        return await responses.send(request, sent, reply, self._calls(reply), usage, headers)

    async def _chat(self, request):
        body = await request.json()
        groq = request.path.startswith("/openai")
        reply = self._answer(request, body)
        if groq and isinstance(reply, Reply):
            reply = rules.refuse_tool_calls(body, reply.calls) or reply
        if isinstance(reply, Failure):
            return self._fail(reply)
        if groq and not rules.answer_cap(body):
            reply = _cut_at(reply, rules.GROQ_DEFAULT_CAP)
        elif self.obeys_cap and rules.answer_cap(body):
            reply = _cut_at(reply, rules.answer_cap(body))
        usage, headers = self._meter(body, reply, groq)
        await asyncio.sleep(reply.delay)
        if body.get("stream") and not self.plain:
            return await self._stream(request, body, reply, usage, headers)
        message = {"role": "assistant", "content": reply.text or None, **reply.fields}
        if reply.reasoning:
            message["reasoning"] = reply.reasoning
        if reply.calls:
            message["tool_calls"] = self._calls(reply)
        whole = _envelope(body, "chat.completion", _finish(reply), message=message)
        if self.plain:
            return web.json_response(whole)
        return web.json_response(whole | {"usage": usage}, headers=headers)

    def _calls(self, reply):
        return [
            {
                "id": f"call_{next(self._ids)}",
                "type": "function",
                "function": {"name": name, "arguments": _as_text(arguments)},
                **reply.call_fields,
            }
            for name, arguments in reply.calls
        ]

    async def _stream(self, request, body, reply, usage, headers):
        response = web.StreamResponse(headers={"content-type": "text/event-stream", **headers})

        async def send(delta, finish=None, **more):
            chunk = _envelope(body, "chat.completion.chunk", finish, delta=delta) | more
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        try:
            await response.prepare(request)
            await send({"role": "assistant", **reply.fields})
            if reply.reasoning:
                await send({"reasoning": reply.reasoning})
            for piece in reply.chunks or re.findall(r"\S+\s*|\s+", reply.text):
                await send({"content": piece})
                await asyncio.sleep(reply.chunk_delay)
            if reply.breaks:
                request.transport.close()
                return response
            for index, whole in enumerate(self._calls(reply)):
                name, arguments = whole["function"].values()
                start = whole | {"function": {"name": name, "arguments": arguments[:5]}}
                for part in (start, {"function": {"arguments": arguments[5:]}}):
                    await send({"tool_calls": [{"index": index, **part}]})
            if request.path.startswith("/openai"):
                await send({}, _finish(reply), x_groq={"id": "req_1", "usage": usage})
            else:
                await send({}, _finish(reply))
                if body.get("stream_options", {}).get("include_usage"):
                    await send({}, choices=[], usage=usage)
            await response.write(b"data: [DONE]\n\n")
        except ConnectionError:
            pass  # The client stopped listening.
        return response

    def _refuse_key(self, request):
        key = _key_of(request)
        if self.valid_keys is not None and key not in self.valid_keys:
            return Failure(401, f"Incorrect API key provided: {key}", "invalid_api_key")
        return None

    def _refuse_size(self, body):
        if prompt_tokens(body) > self.context_limit:
            text = f"This model's maximum context length is {self.context_limit} tokens."
            return Failure(400, text, "context_length_exceeded")
        return self._refuse_over_limit(body["model"], prompt_tokens(body) + rules.answer_cap(body))

    def _meter(self, body, reply, groq):
        """The reply's usage, and its rate-limit headers."""
        asked = prompt_tokens(body)
        answer = rules.count_tokens(reply.text + reply.reasoning) + 12 * len(reply.calls)
        cached = min(self.cache.read_and_store(body), asked)
        usage = {"prompt_tokens": asked, "completion_tokens": answer}
        usage["total_tokens"] = asked + answer
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        self.usages.append(usage)
        self.loaded.add(body["model"])
        return usage, self._charge(body["model"], asked + answer, exempt=cached if groq else 0)

    def _fail(self, failure):
        self.refusals.append(failure)
        error = {"message": failure.message, "type": "invalid_request_error", "code": failure.code}
        headers = {} if failure.retry_after is None else {"retry-after": str(failure.retry_after)}
        body = {"error": error | failure.details}
        body = [body] if failure.listed else body
        return web.json_response(body, status=failure.status, headers=headers)

    async def _list_models(self, request):
        if failure := self._refuse_key(request):
            return self._fail(failure)
        if not self.lists_to_bearer:
            return self._fail(Failure(401, "Invalid bearer token"))
        api = "groq" if request.path.startswith("/openai") else self.window_api
        window = listed_window(api, self.context_limit)
        listed = [{"id": name, "object": "model", "created": 0, **window} for name in self.models]
        return web.json_response({"object": "list", "data": listed})

    async def _tell_window(self, request):
        known = (self.context_limit, self.models, self.loaded)
        body = native_window(self.window_api, request.path, *known)
        return web.json_response(body, status=200 if body else 404)

    async def _load(self, request):
        self.loaded.add((await request.json())["model"])
        return web.json_response({"done": True, "done_reason": "load"})

    async def _transcribe(self, request):
        upload = (await request.post())["file"]
        if failure := self._refuse_key(request):
            return self._fail(failure)
        if not re.search(r"\.(flac|mp3|mp4|mpeg|mpga|m4a|ogg|opus|wav|webm)$", upload.filename):
            return self._fail(Failure(400, "file must be one of the supported audio types"))
        with upload.file as audio:
            self.uploads.append((upload.filename, audio.read()))
        return web.json_response({"text": self.transcript})

    async def _embed(self, request):
        body = await request.json()
        if failure := self._refuse_key(request):
            return self._fail(failure)
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        data = [
            {"object": "embedding", "index": index, "embedding": _bag_of_words(text)}
            for index, text in enumerate(texts)
        ]
        return web.json_response({"object": "list", "model": body["model"], "data": data})


def _cut_at(reply, cap):
    """Reasoning comes first, and spends the same tokens."""
    if rules.count_tokens(reply.reasoning + reply.text) <= cap:
        return reply
    reasoning = reply.reasoning.encode()[: cap * 4]
    text = reply.text.encode()[: cap * 4 - len(reasoning)].decode(errors="ignore")
    cut = {"text": text, "reasoning": reasoning.decode(errors="ignore"), "chunks": [text]}
    return replace(reply, **cut, calls=[], finish_reason="length")


def _bag_of_words(text):
    vector = [0.001] * 64
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % 64] += 1
    return vector


def _schema_of(body):
    return body.get("response_format", {}).get("json_schema", {})


def _key_of(request):
    return request.headers.get("authorization", "").removeprefix("Bearer ")


def _as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _finish(reply):
    return reply.finish_reason or ("tool_calls" if reply.calls else "stop")


def _envelope(body, kind, finish, **content):
    choices = [{"index": 0, "finish_reason": finish, **content}]
    return {
        "id": "chat-1",
        "object": kind,
        "created": 0,
        "model": body["model"],
        "choices": choices,
    }
