"""What a turn costs with workers on PostgreSQL, and how soon a dead worker's turn is taken over.

Run with `python -m benchmarks.workers`. It starts a PostgreSQL server of its own.
"""

import asyncio
import statistics
import sys
import time
from contextlib import ExitStack

import psutil
import psycopg

from benchmarks import contenders
from benchmarks.contenders import Bot
from benchmarks.talk import direct_question
from tests.postgres import Postgres, find_programs
from tests.process import Running
from tests.servers.llm import ModelServer, Reply
from tests.waiting import until

TURNS = 300
AT_ONCE = 20
PEOPLE = 60
ANSWER = "A reply of an ordinary length. " * 20


async def start_worker(bot: Bot, stack: ExitStack) -> Running:
    worker = stack.enter_context(Running(bot.environment, "worker"))
    await until(lambda: "The worker is ready" in worker.output, 300)
    return worker


async def ask_many(bot: Bot, turns: int) -> None:
    async def ask_in_turn(first: int) -> None:
        for number in range(first, turns, AT_ONCE):
            await bot.ask(direct_question(number), f"person{number % PEOPLE}")

    await asyncio.gather(*map(ask_in_turn, range(AT_ONCE)))


def cpu_seconds(pid: int) -> float:
    process = psutil.Process(pid)
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children()))


def scalar(url: str, query: str) -> int:
    with psycopg.connect(url, autocommit=True) as connection:
        return int(connection.execute(query).fetchall()[0][0])


def stored_bytes(url: str) -> int:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM FULL")
    return scalar(url, "SELECT pg_database_size(current_database())")


async def costs(bot: Bot, worker: Running, server: Postgres, url: str) -> None:
    await ask_many(bot, PEOPLE)
    alone = [await bot.ask(direct_question(number), f"person{number}") for number in range(30)]
    print(f"a turn alone, p50: {statistics.median(alone) * 1000:.0f} ms", flush=True)
    pids = {"run": bot.process.pid, "worker": worker.process.pid, "PostgreSQL": server.pid}
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    await ask_many(bot, TURNS)
    for name, pid in pids.items():
        print(f"CPU a turn, {name}: {(cpu_seconds(pid) - before[name]) / TURNS * 1000:.1f} ms")
    print(f"worker's memory: {psutil.Process(pids['worker']).memory_info().rss / 2**20:.0f} MB")
    ours = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'corvid'"
    print(f"connections of both processes: {scalar(url, ours)}", flush=True)


async def takeover(bot: Bot, worker: Running, model: ModelServer, stack: ExitStack) -> None:
    model.requests.clear()
    model.queue(Reply("Never sent.", delay=600))
    asking = asyncio.create_task(bot.ask("hi", "somebody"))
    await until(lambda: model.chat_requests)
    await start_worker(bot, stack)
    killed_at = time.perf_counter()
    worker.kill()
    await asking
    print(f"from a worker's kill to the answer: {time.perf_counter() - killed_at:.1f} s")


async def main() -> None:
    programs = find_programs() or sys.exit("PostgreSQL is not installed.")
    with Postgres(programs) as server, ModelServer() as model, ExitStack() as stack:
        model.fallback = Reply(ANSWER, chunks=[ANSWER])
        url = server.url(server.create_database())
        async with contenders.corvid(
            model.url, flags=["--no-work"], CORVID_DATABASE_URL=url
        ) as bot:
            worker = await start_worker(bot, stack)
            empty = await asyncio.to_thread(stored_bytes, url)
            await costs(bot, worker, server, url)
            await takeover(bot, worker, model, stack)
            each = (stored_bytes(url) - empty) / scalar(url, "SELECT count(*) FROM turn")
            print(f"stored a turn: {each / 1000:.1f} kB")


if __name__ == "__main__":
    asyncio.run(main())
