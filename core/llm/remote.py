"""The engine for Groq and for every OpenAI-compatible server.

It takes raw responses from the SDKs: their typed requests and chunks cost more time than all the
rest of a turn, and they hide a stream's end and the providers' own fields.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any

from core.llm import responses_api
from core.llm.clients import Sdk, open_sdk
from core.llm.context_window import ask_window
from core.llm.dialect import Dialect
from core.llm.engine import Call, Fault, Permit, Schema, last_of
from core.llm.faults import connection_fault, read_error
from core.llm.payloads import read_payloads
from core.llm.replies import ReplyBuilder
from core.llm.targets import Endpoint, Target
from core.types.llm import ChatMessage, Completion, TextChunk

MOST_ADAPTATIONS = 6
MOST_MODELS_NAMED = 8
LOOKUP_SECONDS = 5.0


class RemoteEngine:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._label = endpoint.preset.label
        self._dialects: dict[str, Dialect] = {}
        self._sdk: Sdk | None = None
        self._opening = asyncio.Lock()

    def stream(self, call: Call, permit: Permit) -> AsyncGenerator[TextChunk | Completion, None]:
        return self._exchange(call, None, permit)

    async def structured(self, call: Call, schema: Schema, permit: Permit) -> Completion:
        return await last_of(self._exchange(call, schema, permit))

    async def transcribe(self, model: str, name: str, audio: bytes, permit: Permit) -> str:
        sdk = await self.open()
        with self._as_faults(sdk):
            result = await sdk.client.audio.transcriptions.create(
                model=model,
                file=(name, audio),
                extra_headers=self._endpoint.authorization(permit.key),
            )
            return str(result.text).strip()

    async def context_window(self, model: str) -> int | None:
        if self._endpoint.preset.tells_window:
            sdk = await self.open()
            with suppress(TimeoutError):
                return await ask_window(self._fetch, sdk.root, model)
        return None

    async def check(self, target: Target) -> str:
        """Tries every key on the list of models, which costs no tokens, or else on a greeting."""
        keys, listed = self._endpoint.keys, None
        for number, key in enumerate(keys, 1):
            try:
                if not (listed := await self._list_models(key)):
                    await self._ping(target, key)
            except Fault as fault:
                if fault.kind == "bad_key" and len(keys) > 1:
                    fault.detail = f"Check key {number} of {len(keys)} in the settings."
                raise
        if not listed:
            return f"answers at {self._endpoint.address}"
        if not {target.model, f"{target.model}:latest", f"models/{target.model}"} & set(listed):
            choices = ", ".join(sorted(listed)[:MOST_MODELS_NAMED])
            sentence = f"{self._label} does not list {target.model}."
            raise Fault("missing", sentence, f"Set the model to one that it has: {choices}.")
        return f"served at {self._endpoint.address}"

    async def warm_up(self) -> None:
        await self.open()

    async def open(self) -> Sdk:
        async with self._opening:
            if self._sdk is None:
                self._sdk = await asyncio.to_thread(open_sdk, self._endpoint)
            return self._sdk

    async def aclose(self) -> None:
        sdk, self._sdk = self._sdk, None
        if sdk:
            await sdk.client.close()

    async def _fetch(self, url: str, body: dict[str, Any] | None = None) -> Any:
        sdk = await self.open()
        options = {"headers": self._endpoint.authorization(self._endpoint.keys[0])}
        seconds = self._endpoint.timeout_seconds if body else LOOKUP_SECONDS
        # A server that stays silent is asked nothing more: the timeout ends the whole search.
        async with asyncio.timeout(seconds):
            with suppress(Fault), self._as_faults(sdk):
                if body:
                    return await sdk.client.post(url, cast_to=object, body=body, options=options)
                return await sdk.client.get(url, cast_to=object, options=options)
        return None

    async def _list_models(self, key: str) -> list[str]:
        if not self._endpoint.preset.lists_models:
            return []
        sdk = await self.open()
        try:
            with self._as_faults(sdk):
                options = {"headers": self._endpoint.authorization(key)}
                page = await sdk.client.get(f"{sdk.root}/models", cast_to=object, options=options)
                return [model["id"] for model in page.get("data") or []]
        except Fault as fault:
            if fault.kind not in ("refused", "missing"):
                raise
            return []

    async def _ping(self, target: Target, key: str) -> None:
        call = Call(target, [ChatMessage(role="user", content="hi")], [], 1, None, None)
        _, response = await self._send(await self.open(), call, None, key)
        await response.aclose()

    async def _exchange(
        self, call: Call, schema: Schema | None, permit: Permit
    ) -> AsyncGenerator[TextChunk | Completion, None]:
        sdk, dialect = await self.open(), self._dialect(call.target)
        path, response = await self._send(sdk, call, schema, permit.key)
        permit.observe(response.headers)
        reply = ReplyBuilder(call, is_json=bool(schema), thinks_first=dialect.thinks_first)
        as_chunk = responses_api.Events().as_chunk if path == responses_api.PATH else dict
        ended = False
        with self._as_faults(sdk):
            payloads = read_payloads(response.aiter_bytes())
            async with aclosing(response), aclosing(payloads):
                async for payload in payloads:
                    ended = payload is None
                    chunk = as_chunk(payload or {})
                    if error := chunk.get("error") or (chunk.get("x_groq") or {}).get("error"):
                        raise read_error(self._endpoint, None, error, {})
                    if text := reply.add(chunk):
                        yield text
            if not reply.has_choice or not (ended or reply.finish_reason):
                raise self._down("The reply ended early.")
            items = reply.finish()
        if not schema:
            dialect.thinks_first = reply.content.had_lone_end
        for item in items:
            yield item

    def _dialect(self, target: Target) -> Dialect:
        if target.model not in self._dialects:
            self._dialects[target.model] = Dialect(target)
        return self._dialects[target.model]

    async def _send(self, sdk: Sdk, call: Call, schema: Schema | None, key: str) -> tuple[str, Any]:
        """Post the call, again if the server names something that it refuses or wants.

        Gives the path that took it, and the response.
        """
        dialect = self._dialect(call.target)
        sent = [dialect.request(call, schema)]
        while True:
            path, body = sent[-1]
            try:
                with self._as_faults(sdk):
                    return path, await sdk.client.post(
                        f"{sdk.root}{path}",
                        cast_to=sdk.http.Response,
                        content=json.dumps(body, ensure_ascii=False).encode(errors="replace"),
                        options={"headers": self._endpoint.authorization(key)},
                        stream=True,
                    )
            except Fault as fault:
                if fault.kind not in ("refused", "missing") or len(sent) > MOST_ADAPTATIONS:
                    raise
                dialect.learn(fault, path, body)
                if (changed := dialect.request(call, schema)) in sent:
                    dialect.gave_up()
                    raise
                sent.append(changed)

    @contextmanager
    def _as_faults(self, sdk: Sdk) -> Iterator[None]:
        """The SDKs' errors are not chained, since their text can quote the key."""
        try:
            yield
        except sdk.module.APIStatusError as error:
            headers = error.response.headers
            raise read_error(self._endpoint, error.status_code, error.body, headers) from None
        except (sdk.module.APIConnectionError, sdk.http.HTTPError, OSError) as error:
            raise connection_fault(self._endpoint, error) from None
        except (ValueError, AttributeError, TypeError, LookupError):
            address = self._endpoint.address
            raise self._down(f"{address} did not answer as a model server does.") from None

    def _down(self, detail: str) -> Fault:
        return Fault("down", f"{self._label} is not answering right now.", detail)
