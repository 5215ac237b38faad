"""Reading a file that someone attached."""

import aiohttp

from core.base.errors import CorvidError
from core.web import bodies


async def read_within(response: aiohttp.ClientResponse, name: str, max_bytes: int) -> bytes:
    too_large = CorvidError(f"{name} is larger than the limit of {max_bytes:,} bytes.")
    return await bodies.read_within(response.content.iter_any(), max_bytes, too_large)
