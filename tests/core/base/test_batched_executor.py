import asyncio
import random
import threading
from contextlib import closing
from contextvars import ContextVar

import pytest

from core.base.batched_executor import BatchedExecutor

asker = ContextVar("asker")


@pytest.fixture
def executor():
    with closing(BatchedExecutor("test", threads=1, batch_size=4)) as one:
        yield one


@pytest.mark.parametrize("seed", range(5))
async def test_each_call_runs_once_in_order_and_gets_its_own_outcome(executor, seed):
    chance, made, ran = random.Random(seed), [], []

    def work():
        ran.append(number := asker.get())
        assert threading.current_thread() is not threading.main_thread()
        if number % 3 == 0:
            raise ValueError(number)
        return number

    async def ask(number):
        asker.set(number)
        for _ in range(chance.randrange(4)):
            await asyncio.sleep(0)
        made.append(number)
        try:
            return await executor.call(work)
        except ValueError as error:
            return -error.args[0]

    outcomes = await asyncio.gather(*map(ask, range(50)))
    assert outcomes == [number if number % 3 else -number for number in range(50)]
    assert ran == made


async def test_a_call_cancelled_before_it_runs_is_left_out(executor):
    go_on, ran = threading.Event(), []
    first, cancelled, last = (
        asyncio.create_task(executor.call(run))
        for run in (go_on.wait, lambda: ran.append("cancelled"), lambda: ran.append("last"))
    )
    await asyncio.sleep(0)
    cancelled.cancel()
    go_on.set()
    await asyncio.gather(first, last)
    assert ran == ["last"]


async def test_calls_with_a_seat_each_can_wait_for_one_another():
    meeting = threading.Barrier(2)
    with closing(BatchedExecutor("test", threads=2, batch_size=1)) as executor:
        places = await asyncio.gather(*(executor.call(meeting.wait, 60) for _ in range(2)))
    assert sorted(places) == [0, 1]


async def test_no_caller_is_left_waiting(executor):
    with pytest.raises(RuntimeError):
        await executor.call(next, iter([]))
    executor.close()
    with pytest.raises(RuntimeError, match="shutdown"):
        await executor.call(print)
