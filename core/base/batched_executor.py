"""Short blocking calls, taken off the event loop together."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, ParamSpec, TypeVar

from core.base.batching import batches

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_Call = tuple[Callable[[], Any], asyncio.Future[Any]]
_Outcome = tuple[asyncio.Future[Any], Any, BaseException | None]


class BatchedExecutor:
    """Calls made in one pass of the event loop run on one thread, `batch_size` at a time.

    Under load, a thread for each call loses more to GIL contention than the calls cost. A call
    that is alone waits for nothing.
    """

    def __init__(self, name: str, threads: int, batch_size: int) -> None:
        self._threads = ThreadPoolExecutor(threads, name)
        self._batch_size = batch_size
        self._pending: dict[asyncio.AbstractEventLoop, list[_Call]] = {}

    async def call(
        self, run: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        loop = asyncio.get_running_loop()
        if loop not in self._pending:
            self._pending[loop] = []
            loop.call_soon(self._submit, loop)
        result: asyncio.Future[Result] = loop.create_future()
        self._pending[loop].append((partial(copy_context().run, run, *args, **kwargs), result))
        return await result

    def close(self) -> None:
        """Blocks until the batches under way have ended."""
        self._threads.shutdown()

    def _submit(self, loop: asyncio.AbstractEventLoop) -> None:
        for calls in batches(self._pending.pop(loop), self._batch_size):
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
