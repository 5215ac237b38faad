"""Reading a response's body up to a limit."""

from collections.abc import AsyncIterable


async def read_within(chunks: AsyncIterable[bytes], max_bytes: int, too_large: Exception) -> bytes:
    """Raises as soon as the body passes the limit, whatever size was declared for it."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > max_bytes:
            raise too_large
    return bytes(body)
