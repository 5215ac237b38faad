"""Fetches a site's pages as its robots.txt allows."""

import asyncio
from dataclasses import replace

import httpx
from protego import Protego

from core.base.errors import CorvidError
from core.files import MAX_FILE_BYTES
from core.settings.tools import ToolSettings
from core.web.fetch import Fetcher, FetchError, Page

_AGENT = "Corvid"
_MAX_DELAY_SECONDS = 30


class Disallowed(CorvidError):
    def __init__(self) -> None:
        super().__init__("The site's robots.txt does not allow it.")


class Visitor:
    """A site that an operator names at the host may be on the intranet.

    Every other host that its pages or redirects lead to must be public, or allowed in the settings.
    """

    def __init__(self, settings: ToolSettings, site: str, public_only: bool = False) -> None:
        url, fetcher = httpx.URL(site), Fetcher.from_settings(settings)
        ports = [url.port] if url.port else [80, 443]
        named = [] if public_only else [f"{url.host}:{port}" for port in ports]
        self._fetcher = replace(fetcher, allowed_hosts=[*fetcher.allowed_hosts, *named])
        self._robots: dict[str, Protego] = {}

    async def get(self, url: str) -> Page:
        robots = await self._rules(url)
        if not robots.can_fetch(url, _AGENT):
            raise Disallowed
        await asyncio.sleep(min(robots.crawl_delay(_AGENT) or 0, _MAX_DELAY_SECONDS))
        return await self._fetcher.get(url, MAX_FILE_BYTES)

    async def allows(self, url: str) -> bool:
        return bool((await self._rules(url)).can_fetch(url, _AGENT))

    async def sitemaps(self, url: str) -> list[str]:
        """Those that robots.txt announces."""
        return list((await self._rules(url)).sitemaps)

    async def _rules(self, url: str) -> Protego:
        address = str(httpx.URL(url).join("/robots.txt"))
        if address not in self._robots:
            try:
                text = (await self._fetcher.get(address)).body.decode("utf-8-sig", "replace")
            except FetchError as error:
                # RFC 9309: a missing file allows everything, and an unreachable one nothing.
                if not error.status or error.status >= 500 or error.status == 429:
                    raise
                text = ""
            self._robots[address] = await asyncio.to_thread(Protego.parse, text)
        return self._robots[address]
