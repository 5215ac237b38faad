"""Prompt size, added time, a crowd and memory, with nanobot beside Corvid if it is named.

Run with `python -m benchmarks.speed [--nanobot PATH]`, once Corvid has its embedding model.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks import contenders
from benchmarks.contenders import Bot
from benchmarks.talk import direct_question
from tests.servers.llm import ModelServer, Reply

ANSWER = "Here is a short answer to that."
CROWD = 100
MODEL_SECONDS = 0.5
TURNS_A_ROUND = 20


async def greeting_characters(bot: Bot, model: ModelServer) -> int:
    model.requests.clear()
    await bot.ask("hi", "newcomer")
    (body,) = model.requests
    return len(json.dumps(body["messages"])) + len(json.dumps(body.get("tools", [])))


async def medians(
    bots: Sequence[Bot], rounds: int, measure: Callable[[Bot, int], Awaitable[Sequence[float]]]
) -> list[float]:
    """One for each bot. They take turns, so that a machine whose speed drifts treats them alike."""
    readings: list[list[float]] = [[] for _ in bots]
    for number in range(rounds):
        for bot, own in zip(bots, readings, strict=True):
            own += await measure(bot, number)
    return [statistics.median(own) for own in readings]


async def added_ms(
    bots: Sequence[Bot], model: ModelServer, people: Sequence[str], rounds: int = 10
) -> list[float]:
    """The median turn with a model that answers at once."""
    model.fallback = Reply(ANSWER)

    async def one_by_one(bot: Bot, number: int) -> list[float]:
        model.requests.clear()
        turns = range(number * TURNS_A_ROUND, (number + 1) * TURNS_A_ROUND)
        return [1000 * await bot.ask(direct_question(n), people[n % len(people)]) for n in turns]

    return await medians(bots, rounds, one_by_one)


async def crowd_seconds(bots: Sequence[Bot], model: ModelServer) -> list[float]:
    """Until the last of a crowd has their answer: the median of five crowds."""
    model.fallback = Reply(ANSWER, delay=MODEL_SECONDS)

    async def all_at_once(bot: Bot, wave: int) -> list[float]:
        model.requests.clear()
        asking = (bot.ask(direct_question(wave * CROWD + n), f"crowd{n}") for n in range(CROWD))
        return [max(await asyncio.gather(*asking))]

    return await medians(bots, 5, all_at_once)


def show(label: str, cells: Iterable[str]) -> None:
    print(f"{label:<34}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


async def measure(bots: Sequence[Bot], model: ModelServer) -> None:
    people = [f"person{number}" for number in range(20)]
    await added_ms(bots, model, people, rounds=1)
    show("", (bot.name for bot in bots))
    prompts = [await greeting_characters(bot, model) for bot in bots]
    show('prompt for "hi", in characters', map("{:,}".format, prompts))
    added = await added_ms(bots, model, people)
    show("time added to a direct turn, p50", map("{:.1f} ms".format, added))
    show(f"{CROWD} people at once", map("{:.2f} s".format, await crowd_seconds(bots, model)))
    show("resident memory", (f"{bot.resident_mb:.0f} MB" for bot in bots))


async def main(nanobot: Path | None) -> None:
    async with AsyncExitStack() as stack:
        model = stack.enter_context(ModelServer())
        starts = [contenders.corvid(model.url)]
        if nanobot:
            starts.append(contenders.nanobot(model.url, nanobot.absolute()))
        await measure([await stack.enter_async_context(start) for start in starts], model)


def leave_the_network() -> None:
    """Start again in a namespace that has only loopback."""
    if not os.environ.get("BENCHMARK_IS_ISOLATED"):
        os.environ.update(BENCHMARK_IS_ISOLATED="1", HF_HUB_OFFLINE="1")
        shell = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *shell, *sys.orig_argv])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nanobot", type=Path, help="its executable, in an environment of its own")
    arguments = parser.parse_args()
    if arguments.nanobot:
        leave_the_network()
    asyncio.run(main(arguments.nanobot))
