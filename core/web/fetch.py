"""Reads a URL that anyone may have chosen, without opening the host's own network to them."""

import asyncio
import socket
import zlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Self

import httpx

from core.base.errors import CorvidError
from core.settings.tools import ToolSettings
from core.web.bodies import read_within
from core.web.client import tls_context, user_agent

MAX_BYTES = 10_000_000
MAX_REDIRECTS = 5
TIMEOUT_SECONDS = 25
CONNECT_TIMEOUT_SECONDS = 5
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Older Pythons call parts of these global: protocol assignments, and 6to4 tunnels.
_NOT_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("2002::/16"))

Resolver = Callable[[str], Awaitable[list[str]]]


class FetchError(CorvidError):
    """`status` is set when the server answered, and refused."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Page:
    url: str  # after redirects
    media_type: str
    charset: str | None
    body: bytes

    @property
    def content_type(self) -> str:
        return f"{self.media_type}; charset={self.charset}" if self.charset else self.media_type


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_public(address: str) -> bool:
    """Whether an address is on the internet, judging an IPv4 address inside IPv6 as itself."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        if parsed.ipv4_mapped or parsed in _NAT64:
            parsed = IPv4Address(int(parsed) & 0xFFFFFFFF)
        elif parsed not in _GLOBAL_UNICAST:
            return False
    special = parsed.is_multicast or any(parsed in network for network in _NOT_PUBLIC)
    return parsed.is_global and not special


@dataclass(frozen=True)
class Fetcher:
    """Resolves a host once, checks it and connects to that very address, for each redirect too."""

    allowed_hosts: Sequence[str] = ()
    contact: str = ""
    resolver: Resolver = resolve
    transport: httpx.AsyncBaseTransport | None = None

    @classmethod
    def from_settings(cls, settings: ToolSettings) -> Self:
        return cls(settings.allowed_hosts, settings.contact)

    async def get(self, url: str, max_bytes: int = MAX_BYTES) -> Page:
        target = _parse(url)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                for _ in range(MAX_REDIRECTS + 1):
                    outcome = await self._visit(target, max_bytes)
                    if isinstance(outcome, Page):
                        return outcome
                    target = outcome
        except (TimeoutError, httpx.TimeoutException):
            raise FetchError(f"{target.host} took too long to answer.") from None
        except (httpx.HTTPError, zlib.error):
            raise FetchError(f"{target.host} sent a broken reply.") from None
        raise FetchError(f"The page redirects more than {MAX_REDIRECTS} times.")

    async def check(self, url: str) -> None:
        """Raise what `get` would for a bad or private address, without connecting."""
        await self._checked_addresses(_parse(url))

    async def _visit(self, url: httpx.URL, max_bytes: int) -> Page | httpx.URL:
        """Return the page, or where it redirects to."""
        addresses = await self._checked_addresses(url)
        # A bare transport uses no proxy, which would resolve the name again, and keeps no cookies.
        # A new one for each hop, because a pooled connection was verified for another name.
        transport = self.transport or httpx.AsyncHTTPTransport(verify=await tls_context())
        async with transport:
            response = await self._connect(transport, url, addresses)
            try:
                return await _read(url, response, max_bytes)
            finally:
                await response.aclose()

    async def _checked_addresses(self, url: httpx.URL) -> list[str]:
        try:
            addresses = await self.resolver(url.raw_host.decode())
        except (OSError, UnicodeError):
            raise FetchError(f"The host {url.host} was not found.") from None
        if not self._is_allowed(url) and not all(map(is_public, addresses)):
            raise FetchError(
                f"{url.host} is not a public address. An admin can allow it in tools.allowed_hosts."
            )
        return addresses

    def _is_allowed(self, url: httpx.URL) -> bool:
        host = url.host.lower().rstrip(".")
        names = (host, f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}")
        return any(fnmatchcase(name, rule.lower()) for rule in self.allowed_hosts for name in names)

    async def _connect(
        self, transport: httpx.AsyncBaseTransport, url: httpx.URL, addresses: list[str]
    ) -> httpx.Response:
        headers = {
            "Host": url.netloc.decode(),
            "User-Agent": user_agent(self.contact),
            "Accept": "text/html, application/pdf, text/*;q=0.9, */*;q=0.5",
            "Accept-Encoding": "gzip",
        }
        extensions = {
            "sni_hostname": url.raw_host.decode(),
            "timeout": {"connect": CONNECT_TIMEOUT_SECONDS},
        }
        for address in addresses:
            pinned = url.copy_with(host=address)
            request = httpx.Request("GET", pinned, headers=headers, extensions=extensions)
            try:
                return await transport.handle_async_request(request)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                if "CERTIFICATE" in str(error):
                    raise FetchError(f"The certificate of {url.host} is not valid.") from None
        raise FetchError(f"Could not connect to {url.host}.")


def _parse(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text.strip())
        is_web = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65536
    except (httpx.InvalidURL, ValueError):
        raise FetchError("That is not a valid URL.") from None
    if not is_web:
        raise FetchError("Only valid http:// and https:// URLs can be read.")
    if url.userinfo:
        raise FetchError("A URL with a user name or password can't be read.")
    return url.copy_with(fragment=None)


async def _read(url: httpx.URL, response: httpx.Response, max_bytes: int) -> Page | httpx.URL:
    if response.has_redirect_location:
        return _parse(response.headers["location"], url)
    if not response.is_success:
        status = response.status_code
        reason = httpx.codes.get_reason_phrase(status)
        raise FetchError(f"{url.host} answered {status} {reason}".strip() + ".", status)
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Page(str(url), media_type, response.charset_encoding, await _body(response, max_bytes))


async def _body(response: httpx.Response, max_bytes: int) -> bytes:
    too_large = FetchError(f"The page is larger than {max_bytes / 1e6:g} MB.")
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > max_bytes:
        raise too_large
    body = await read_within(response.aiter_raw(), max_bytes, too_large)
    if response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate"):
        # Inflated here, because httpx puts no bound on how far one chunk may grow.
        inflate = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
        body = await asyncio.to_thread(inflate, body, max_bytes + 1)
    if len(body) > max_bytes:
        raise too_large
    return body
