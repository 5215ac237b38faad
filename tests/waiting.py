"""Waiting for a condition, never for a fixed time."""

import asyncio
import inspect
import os
import random
import socket
import time
from contextlib import suppress
from itertools import cycle, islice

# Below the ports that the system gives out, and apart for each worker, so that nothing takes
# one between the probe and the server's start.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_FIRST_PORT = 20_000 + 1000 * (_WORKER % 12)
_PORTS = cycle(random.SystemRandom().sample(range(_FIRST_PORT, _FIRST_PORT + 1000), 1000))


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
    for port in islice(_PORTS, 1000):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("No port is free.")
