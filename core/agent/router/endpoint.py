"""A fine-tuned router model behind an OpenAI-compatible server."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from datetime import timedelta

import httpx
from pydantic import BaseModel

from core.agent.router.choice import with_tools
from core.base.clock import Clock
from core.plugin.tool import Tool
from core.settings import Settings
from core.text.prompts import render
from core.types.events import Decision, Route

log = logging.getLogger(__name__)

# So that a server that is away slows one turn, and not every turn.
_REST = timedelta(seconds=30)


class Verdict(BaseModel):
    """What the model answers, and what `corvid router export` teaches it to."""

    decision: Decision
    tools: list[str] = []
    several_parts: bool = False


def prompt(text: str, tools: Iterable[str], previous_text: str = "") -> list[dict[str, str]]:
    """The same messages in training and in use."""
    earlier = [{"role": "user", "content": previous_text[:500]}] if previous_text else []
    system = {"role": "system", "content": render("route", tools=sorted(tools))}
    return [system, *earlier, {"role": "user", "content": text}]


class Endpoint:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._clock = clock
        self._settings = settings.router
        self._resting_until = clock.now()
        self._certificates = httpx.create_ssl_context()

    async def route(self, text: str, tools: Sequence[Tool], previous_text: str) -> Route | None:
        """The model's route, or None if it is slow, away or makes no sense."""
        if self._clock.now() < self._resting_until:
            return None
        names = {tool.name for tool in tools}
        try:
            async with asyncio.timeout(self._settings.timeout_seconds):
                response = await self._post(prompt(text, names, previous_text))
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            log.warning("The router model failed (%s): using the built-in", type(error).__name__)
            self._resting_until = self._clock.now() + _REST
            return None
        try:
            reply = response.json()["choices"][0]["message"]["content"]
            verdict = Verdict.model_validate_json(reply[reply.index("{") : reply.rindex("}") + 1])
        except (ValueError, LookupError, TypeError, AttributeError):
            log.warning("The router model's reply is not a route: using the built-in")
            return None
        route = with_tools(Route(**verdict.model_dump()), verdict.tools, names)
        return route if route.tools or verdict.decision != "needs_search" else None

    async def _post(self, messages: list[dict[str, str]]) -> httpx.Response:
        key = self._settings.api_key
        body = {"model": self._settings.model, "messages": messages}
        async with httpx.AsyncClient(verify=self._certificates, timeout=None) as client:
            response = await client.post(
                f"{self._settings.base_url}".rstrip("/") + "/chat/completions",
                json=body | {"temperature": 0, "max_tokens": 80},
                headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            )
        return response.raise_for_status()
