"""The worker process's side of the caps. Outside a worker, these functions do nothing.

The kernel's timers end the process, so they hold inside a C library, and after the parent's death.
Memory is watched by the parent, since macOS enforces no limit on it.
"""

import signal
from multiprocessing.connection import Connection

SECONDS = 5.0
SECONDS_PER_MB = 10.0
MEMORY_BYTES = 300_000_000
MEMORY_PER_BYTE = 100
MAX_MEMORY_BYTES = 2_000_000_000
# Processor time is what counts, so that a busy machine refuses no good file.
_WALL_CLOCK_FACTOR = 30

_parent: Connection | None = None


def start(parent: Connection, size_bytes: int) -> None:
    global _parent
    _parent = parent
    allow(SECONDS)
    allow_for(size_bytes)


def stop() -> None:
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.setitimer(signal.ITIMER_REAL, 0)


def memory_for(size_bytes: int) -> int:
    return min(MAX_MEMORY_BYTES, MEMORY_BYTES + MEMORY_PER_BYTE * size_bytes)


def allow(seconds: float) -> None:
    """More time, for work that is known to be real: a page, say."""
    if _parent:
        for timer, factor in ((signal.ITIMER_PROF, 1), (signal.ITIMER_REAL, _WALL_CLOCK_FACTOR)):
            signal.setitimer(timer, signal.getitimer(timer)[0] + seconds * factor)


def allow_for(size_bytes: int, seconds: float = 0) -> None:
    allow(seconds + SECONDS_PER_MB * size_bytes / 1e6)


def allow_memory(memory_bytes: int) -> None:
    """Raise the cap to this, if it is lower."""
    if _parent:
        _parent.send(("memory", memory_bytes))


def report_scanned(done: int) -> None:
    if _parent:
        _parent.send(("progress", done))
