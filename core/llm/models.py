"""The one way to call a language model: by role, with limits, retries and the fallback."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from core.llm.attempts import Attempts
from core.llm.draft import Draft, prompt_limit
from core.llm.engine import Fault, Schema, last_of
from core.llm.engine_pool import EnginePool
from core.llm.model_state import ModelState
from core.llm.remote import RemoteEngine
from core.llm.retries import Retries
from core.llm.schemas import Shape, parse, schema_of
from core.llm.targets import Endpoint, Target, fallback_for, resolve_roles, transcription_endpoint
from core.llm.voice import upload_name
from core.settings.llm import LlmSettings
from core.types.llm import (
    Completion,
    InvalidReply,
    ModelUnavailable,
    Profile,
    QuotaExhausted,
    Request,
    Role,
    TextChunk,
)

log = logging.getLogger(__name__)

Recorder = Callable[[Request, Completion], Awaitable[None]]

SMALL_BILLIONS = 3


class Models:
    def __init__(self, settings: LlmSettings, record: Recorder | None = None) -> None:
        self._recorder = record
        self._pool = EnginePool(self._adopt(settings))

    async def apply(self, settings: LlmSettings) -> None:
        """Use these settings from the next call on. Running calls end as they began.

        Incomplete settings raise a `CorvidError`, and change nothing.
        """
        await self._pool.configure(self._adopt(settings))

    @property
    def roles(self) -> list[Role]:
        """The three main roles, and `vision` and `fallback` if they are set."""
        return list(self._roles)

    @property
    def distinct_roles(self) -> list[Role]:
        """One role for each model."""
        return [role for role in self._roles if self.roles_sharing(role)[0] == role]

    def roles_sharing(self, role: Role) -> list[Role]:
        """The roles that use this role's model."""
        own = self._target(role)
        return [
            other
            for other, target in self._roles.items()
            if (target.endpoint, target.model) == (own.endpoint, own.model)
        ] or [role]

    @property
    def can_see(self) -> bool:
        return "vision" in self._roles

    @property
    def can_transcribe(self) -> bool:
        return self._voice is not None

    def stream(self, request: Request) -> AsyncGenerator[TextChunk | Completion, None]:
        """The reply's text as it comes, and last the whole reply."""
        return self._reply(request, None)

    async def complete(self, request: Request) -> Completion:
        return await last_of(self._reply(request, None))

    async def structured(self, request: Request, shape: type[Shape]) -> tuple[Shape, Completion]:
        """A reply of this shape. One that does not fit is asked for once more, with the reason."""
        first = await last_of(self._reply(request, schema_of(shape)))
        try:
            return parse(first.message.content, shape), first
        except ValueError as error:
            problem = str(error)
        if first.cut_short and request.max_tokens:
            request = replace(request, max_tokens=request.max_tokens * 2)
        second = await last_of(self._reply(request, schema_of(shape), problem))
        try:
            return parse(second.message.content, shape), second.including(first)
        except ValueError as error:
            sentence = "The model's reply did not have the form that was asked for."
            raise InvalidReply(sentence, str(error)) from None

    async def transcribe(self, name: str, data: bytes) -> str:
        if (endpoint := self._voice) is None:
            raise ModelUnavailable("Voice messages need a Groq key, and none is set.")
        name, model = upload_name(name, data), self._transcription_model
        state = self._pool.state(endpoint, model)
        assert isinstance(state.engine, RemoteEngine)
        retries = Retries(state.limiter)
        try:
            async with self._pool.using(endpoint):
                while True:
                    async with state.limiter.admit(0, "waiting", "") as ticket:
                        try:
                            return await state.engine.transcribe(model, name, data, ticket)
                        except Fault as fault:
                            await retries.recover(fault, ticket.key)
        except Fault as fault:
            raise _unavailable([fault]) from None

    async def measure(self, role: Role = "action", model: str | None = None) -> Profile:
        """The profile, after asking the server for the model's context window."""
        target = self._target(role, model)
        async with self._pool.using(target.endpoint):
            await self._measured(target)
        return self.profile(role, model)

    def profile(self, role: Role = "action", model: str | None = None) -> Profile:
        """What is known of the role's model, or of `model` in its place. Makes no call."""
        target = self._target(role, model)
        state = self._pool.state(target.endpoint, target.model)
        ceiling = state.token_ceiling(target)
        return Profile(
            name=target.model,
            provider=target.endpoint.provider,
            context_limit=ceiling,
            prompt_limit=prompt_limit(ceiling),
            small=_is_small(target),
            minute_tokens=state.minute_tokens,
            daily_tokens=state.daily_tokens,
        )

    def address(self, role: Role) -> str:
        """Where the role's model is served. Empty for the embedded one."""
        return self._target(role).endpoint.address

    def quota_left(self, role: Role = "action") -> float:
        """The share of the day's allowance that is left, as far as the provider has told."""
        target = self._target(role)
        return self._pool.state(target.endpoint, target.model).limiter.quota_left()

    def health(self) -> tuple[bool, str]:
        """Whether the answering model or its fallback worked when last called. Makes no call."""
        main, *others = self._chain(Request([]))
        fault = self._pool.state(main.endpoint, main.model).fault
        if fault is None:
            return True, f"{main.model} ({main.endpoint.provider})"
        for other in others:
            if self._pool.state(other.endpoint, other.model).fault is None:
                return True, f"{other.model} stands in. {fault.sentence}"
        return False, fault.sentence

    async def check(self) -> list[tuple[str, bool, str]]:
        """`check_access` for each model in use."""
        return list(await asyncio.gather(*map(self.check_access, self.distinct_roles)))

    async def check_access(self, role: Role) -> tuple[str, bool, str]:
        """The model's name, whether its keys are taken and it exists, and the detail or the fix."""
        try:
            target = self._target(role)
        except ModelUnavailable as error:
            return role, False, str(error)
        name = f"{target.model} ({', '.join(self.roles_sharing(role))})"
        try:
            async with self._pool.using(target.endpoint):
                return name, True, await self._pool.engine(target.endpoint).check(target)
        except Fault as fault:
            return name, False, f"{fault.sentence} {fault.detail}".strip()

    async def warm_up(self) -> None:
        """Import the SDK before the first message needs it. Calls nothing, loads no model."""
        endpoint = self._roles["action"].endpoint
        async with self._pool.using(endpoint):
            await self._pool.engine(endpoint).warm_up()

    async def aclose(self) -> None:
        await self._pool.aclose()

    def _adopt(self, settings: LlmSettings) -> list[Endpoint]:
        roles = resolve_roles(settings)
        voice = transcription_endpoint(settings, roles)
        self._roles, self._voice = roles, voice
        self._transcription_model = settings.transcription_model
        return [*(target.endpoint for target in roles.values()), *filter(None, [voice])]

    async def _reply(
        self, request: Request, schema: Schema | None, problem: str = ""
    ) -> AsyncGenerator[TextChunk | Completion, None]:
        chain = self._chain(request)
        async with (
            self._pool.using(*(target.endpoint for target in chain)),
            aclosing(self._first_answer(chain, request, schema, problem)) as items,
        ):
            async for item in items:
                yield item

    async def _first_answer(
        self, chain: list[Target], request: Request, schema: Schema | None, problem: str
    ) -> AsyncGenerator[TextChunk | Completion, None]:
        faults, shown = [], False
        for position, target in enumerate(chain):
            state = await self._measured(target)
            attempts = Attempts(
                state,
                Draft(request, target, state, schema, problem),
                request,
                schema,
                partial(self._record, request),
                is_fallback=position > 0,
                has_fallback=position == 0 and len(chain) > 1,
            )
            try:
                async with aclosing(attempts.run()) as items:
                    async for item in items:
                        if isinstance(item, Completion):
                            yield item
                        elif item.text or shown:
                            shown = bool(item.text)
                            yield item
                return
            except Fault as fault:
                log.warning("%s gave no reply: %s", target.model, fault.sentence)
                state.gave_up(fault)
                faults.append(fault)
                if fault.kind == "limited" and (fault.retry_after or 0) > attempts.patience_seconds:
                    chain.append(target)  # If the fallback fails too, the wait is worth it.
        raise _unavailable(faults)

    def _chain(self, request: Request) -> list[Target]:
        if request.role == "vision" or any(message.images for message in request.messages):
            return [self._target("vision")]
        target = self._target(request.role, request.model)
        fallback = fallback_for(target, self._roles)
        if request.role == "fallback":  # asked for to spare the main model, not to rule it out
            main = self._roles["action"]
            fallback = None if main.origin == target.origin else main
        return [target, fallback] if fallback and request.may_fall_back else [target]

    def _target(self, role: Role, model: str | None = None) -> Target:
        if model and role != "vision":
            return self._target(role).with_model(model)
        if role == "fallback":
            return fallback_for(self._roles["action"], self._roles) or self._roles["action"]
        if role not in self._roles:
            raise ModelUnavailable("Images need a vision model, and none is set (llm.vision).")
        return self._roles[role]

    async def _measured(self, target: Target) -> ModelState:
        state = self._pool.state(target.endpoint, target.model)
        if target.context_limit is None:
            await state.ask_window()
        return state

    async def _record(self, request: Request, completion: Completion) -> None:
        if self._recorder:
            await self._recorder(request, completion)


def _unavailable(faults: list[Fault]) -> ModelUnavailable:
    others = [fault for fault in faults if fault.kind != "quota"]
    fault = (others or faults)[0]
    return (ModelUnavailable if others else QuotaExhausted)(fault.sentence, fault.detail)


def _is_small(target: Target) -> bool:
    """Going by the size in its name, as in `llama3.2:1b` or `SmolLM2-360M`."""
    size = re.search(r"[-:_](\d+(?:\.\d+)?)([bm])\b", target.model.lower())
    if size is None:
        return target.endpoint.provider == "embedded"
    return float(size[1]) <= SMALL_BILLIONS if size[2] == "b" else float(size[1]) >= 50
