"""Reads a response's JSON, whether the server streamed it or not."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from typing import Any

DRAIN_SECONDS = 0.02


async def read_payloads(
    blocks: AsyncIterator[bytes],
) -> AsyncGenerator[dict[str, Any] | None, None]:
    """Each event of a stream, or the one body of a plain response. None marks a proper end."""
    plain: list[bytes] = []
    streamed = False
    lines = _lines(blocks)
    async for line in lines:
        if not line.startswith(b"data:"):
            plain.append(line)
        elif (data := line[5:].strip()) == b"[DONE]":
            await _drain(lines)
            yield None
            return
        elif data:
            streamed = True
            yield json.loads(data)
    if not streamed:
        yield json.loads(b"\n".join(plain))
        yield None


async def _drain(lines: AsyncIterator[bytes]) -> None:
    """A connection is reused only if read to its end, but the reply is whole whatever happens."""
    with suppress(Exception):
        async with asyncio.timeout(DRAIN_SECONDS):
            async for _ in lines:
                pass


async def _lines(blocks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    # Split as bytes: `str.splitlines` also splits at U+2028 inside a JSON string.
    rest = b""
    async for block in blocks:
        *lines, rest = (rest + block).split(b"\n")
        for line in lines:
            yield line
    yield rest
