"""Short blocking calls, taken off the event loop together."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, ParamSpec, TypeVar

from core.batching import batches

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_Call = tuple[Callable[[], Any], asyncio.Future[Any]]
_Outcome = tuple[asyncio.Future[Any], Any, BaseException | None]


class Shuttle:
    """Calls made in one pass of the event loop share a trip to a thread, `seats` at a time.

    With a trip each, a crowd's threads pass the interpreter lock back and forth a hundred times a
    turn, which costs more than the calls do. A call alone waits for nothing.
    """

    def __init__(self, name: str, threads: int, seats: int) -> None:
        self._threads = ThreadPoolExecutor(threads, name)
        self._seats = seats
        self._boarding: dict[asyncio.AbstractEventLoop, list[_Call]] = {}

    async def call(
        self, run: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        loop = asyncio.get_running_loop()
        if loop not in self._boarding:
            self._boarding[loop] = []
            loop.call_soon(self._depart, loop)
        result: asyncio.Future[Result] = loop.create_future()
        self._boarding[loop].append((partial(copy_context().run, run, *args, **kwargs), result))
        return await result

    def close(self) -> None:
        """Blocks until the trips under way have ended."""
        self._threads.shutdown()

    def _depart(self, loop: asyncio.AbstractEventLoop) -> None:
        for calls in batches(self._boarding.pop(loop), self._seats):
            try:
                self._threads.submit(_run_all, calls, loop)
            except RuntimeError as closed:
                _hand_over([(result, None, closed) for _, result in calls])


def _run_all(calls: Sequence[_Call], loop: asyncio.AbstractEventLoop) -> None:
    outcomes: list[_Outcome] = []
    for run, result in calls:
        try:
            outcomes.append((result, None if result.cancelled() else run(), None))
        except StopIteration as error:  # which a future refuses to carry
            outcomes.append((result, None, RuntimeError(error)))
        except BaseException as error:
            outcomes.append((result, None, error))
    loop.call_soon_threadsafe(_hand_over, outcomes)


def _hand_over(outcomes: Sequence[_Outcome]) -> None:
    for result, value, error in outcomes:
        if not result.cancelled():
            result.set_exception(error) if error else result.set_result(value)
