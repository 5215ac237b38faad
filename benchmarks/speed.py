"""Prompt size, added time, a crowd and memory, with nanobot beside Corvid if it is named.

Run with `python -m benchmarks.speed [--nanobot PATH]`, once Corvid has its embedding model.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
from pathlib import Path

from benchmarks import contenders
from benchmarks.contenders import Bot
from benchmarks.talk import direct_question
from tests.servers.llm import ModelServer, Reply

ANSWER = "Here is a short answer to that."
CROWD = 100
MODEL_SECONDS = 0.5


async def greeting_characters(bot: Bot, model: ModelServer) -> int:
    model.requests.clear()
    await bot.ask("hi", "newcomer")
    (body,) = model.requests
    return len(json.dumps(body["messages"])) + len(json.dumps(body.get("tools", [])))


async def added_ms(bot: Bot, model: ModelServer, people: list[str], turns: int = 200) -> float:
    """The median turn with a model that answers at once."""
    model.fallback = Reply(ANSWER)
    seconds = [await bot.ask(direct_question(n), people[n % len(people)]) for n in range(turns)]
    return statistics.median(seconds) * 1000


async def crowd_seconds(bot: Bot, model: ModelServer) -> float:
    """Until the last of a crowd has their answer: the median of five crowds."""
    model.fallback = Reply(ANSWER, delay=MODEL_SECONDS)
    slowest = []
    for wave in range(5):
        asking = (bot.ask(direct_question(wave * CROWD + n), f"crowd{n}") for n in range(CROWD))
        slowest.append(max(await asyncio.gather(*asking)))
    return statistics.median(slowest)


async def measure(bot: Bot, model: ModelServer) -> None:
    people = [f"person{number}" for number in range(20)]
    await added_ms(bot, model, people, turns=20)
    print(bot.name)
    print(f'  prompt for "hi": {await greeting_characters(bot, model):,} characters')
    print(f"  time added to a direct turn, p50: {await added_ms(bot, model, people):.1f} ms")
    print(f"  {CROWD} people at once: {await crowd_seconds(bot, model):.2f} s")
    print(f"  resident memory: {bot.resident_mb:.0f} MB", flush=True)


async def main(nanobot: Path | None) -> None:
    with ModelServer() as model:
        async with contenders.corvid(model.url) as bot:
            await measure(bot, model)
        if nanobot:
            async with contenders.nanobot(model.url, nanobot.absolute()) as bot:
                await measure(bot, model)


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
