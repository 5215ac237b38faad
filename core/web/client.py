"""The HTTP client that every web request is made with."""

import asyncio
import logging
import ssl
from functools import cache
from importlib.metadata import version

import httpx

# httpx logs each URL, which holds people's words and, for OpenWeatherMap, the key.
logging.getLogger("httpx").setLevel(logging.WARNING)


def user_agent(contact: str = "") -> str:
    """Name, version and the operator's contact, as Wikimedia's policy asks."""
    contact = contact.encode("ascii", "ignore").decode().strip()
    return f"Corvid/{version('corvid-bot')}" + (f" ({contact})" if contact else "")


@cache
def _tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def tls_context() -> ssl.SSLContext:
    """Reading the certificates takes tens of milliseconds, so do it once and in a thread."""
    return await asyncio.to_thread(_tls_context)
