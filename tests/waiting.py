"""Waiting for a condition, never for a fixed time."""

import asyncio
import inspect
import socket
import time


async def until(condition, timeout_seconds=60):
    """Poll a function, sync or async, and return its first true result."""
    deadline = time.monotonic() + timeout_seconds
    while True:
        result = condition()
        if result := await result if inspect.isawaitable(result) else result:
            return result
        assert time.monotonic() < deadline, f"still false after {timeout_seconds} s"
        await asyncio.sleep(0.02)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
