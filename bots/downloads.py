"""Reading a file that someone attached."""

import aiohttp

from core.base.errors import CorvidError


async def read_within(response: aiohttp.ClientResponse, name: str, max_bytes: int) -> bytes:
    """Stops as soon as the body passes the limit, whatever size was declared for it."""
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > max_bytes:
            raise CorvidError(f"{name} is larger than the limit of {max_bytes:,} bytes.")
    return bytes(data)
