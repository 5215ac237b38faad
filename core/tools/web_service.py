"""Calls to the fixed web services, with their failures put in words that a model can act on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from html import unescape
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from core.settings.tools import ToolSettings
from core.web.bodies import read_within
from core.web.client import tls_context, user_agent
from core.web.fetch import FetchError

TIMEOUT_SECONDS = 8
_MAX_REPLY_BYTES = 2_000_000
Shape = TypeVar("Shape")


class NotFound(FetchError):
    pass


@dataclass(frozen=True)
class WebService:
    name: str
    base_url: str
    settings: ToolSettings

    async def get(
        self, path: str, shape: type[Shape], query: Mapping[str, Any] | None = None
    ) -> Shape:
        """The JSON at `path`, validated as `shape`. No error quotes the URL: it may hold a key."""
        headers = {"User-Agent": user_agent(self.settings.contact), "Accept": "application/json"}
        try:
            async with httpx.AsyncClient(
                verify=await tls_context(), timeout=TIMEOUT_SECONDS, follow_redirects=True
            ) as client:
                url = self.base_url + path
                async with client.stream("GET", url, params=query, headers=headers) as response:
                    body = await self._body(response)
        except httpx.TimeoutException:
            raise FetchError(f"{self.name} took too long to answer.") from None
        except (httpx.HTTPError, httpx.InvalidURL):
            raise FetchError(f"{self.name} could not be reached.") from None
        if not response.is_success:
            raise self._refusal(response, body)
        try:
            parsed: Shape = _adapter(shape).validate_json(body)  # type: ignore[arg-type]
        except ValidationError:
            raise FetchError(f"{self.name} sent a reply that can't be read.") from None
        return parsed

    async def _body(self, response: httpx.Response) -> bytes:
        too_large = FetchError(f"{self.name} sent more than {_MAX_REPLY_BYTES / 1e6:g} MB.")
        return await read_within(response.aiter_bytes(), _MAX_REPLY_BYTES, too_large)

    def _refusal(self, response: httpx.Response, body: bytes) -> FetchError:
        status = response.status_code
        if status == 404:
            return NotFound(f"{self.name} has no such entry (404).", status)
        if status == 429:
            wait = response.headers.get("retry-after", "")
            when = f"in {wait} seconds" if wait.isdecimal() else "later"
            return FetchError(f"{self.name}'s rate limit is reached. Try again {when}.", status)
        reason = re.search(r'"reason" *: *"([^"]{1,200})"', body.decode(errors="replace"))
        detail = reason[1] if reason else response.reason_phrase
        return FetchError(f"{self.name} failed: {status} {detail}".rstrip(" .") + ".", status)


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def plain_text(markup: str) -> str:
    """The text of a snippet of HTML."""
    return " ".join(unescape(re.sub(r"(?s)<style.*?</style>|<[^>]+>", "", markup)).split())
