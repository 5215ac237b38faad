"""Ending a thread's work when whoever waits for it goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event


@contextmanager
def stop_on_exit(stop: Event | None = None) -> Iterator[Event]:
    """Cancelling a task does not end its thread, so give the thread this event to watch."""
    stop = stop or Event()
    try:
        yield stop
    finally:
        stop.set()
