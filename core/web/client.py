"""What every web request shares: its User-Agent and its certificates."""

import asyncio
import logging
import ssl
from functools import cache
from importlib import import_module
from importlib.metadata import version

import httpx

# httpx logs each URL, which holds people's words and, for OpenWeatherMap, the key.
logging.getLogger("httpx").setLevel(logging.WARNING)


@cache
def user_agent(contact: str = "") -> str:
    """Name, version and the operator's contact, as Wikimedia's policy asks."""
    contact = contact.encode("ascii", "ignore").decode().strip()
    return f"Corvid/{version('corvid-bot')}" + (f" ({contact})" if contact else "")


@cache
def _tls_context() -> ssl.SSLContext:
    import_module("httpcore")  # httpx would import it on first use, and so on the event loop.
    return httpx.create_ssl_context()


async def tls_context() -> ssl.SSLContext:
    """Reading the certificates takes tens of milliseconds, so do it once and in a thread."""
    return await asyncio.to_thread(_tls_context)
