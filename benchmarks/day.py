"""Tokens a message over a day of 140 direct, 40 memory and 20 tool turns, with every job.

Run with `python -m benchmarks.day`. Ten people each hold one unbroken conversation, so nearly every
prompt carries history. Each fact is extracted in a call of its own, the dearest way.
The stand-in enforces Groq's free limits, with a minute that lasts two seconds. `--no-cache` has it
cache no prompt, since Groq promises no hits.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from sqlmodel import func, select

from benchmarks import contenders
from benchmarks.talk import FACTS, TOOL_TURNS, direct_question
from core.settings import Settings
from core.store import usage
from core.store.database import Database
from core.store.turns import TurnRecord
from core.types.events import AXES
from tests.servers.llm import ModelServer, Reply, call, prompt_text

PEOPLE = 10
# 120 words, after 40 tokens of reasoning, as gpt-oss writes at low effort.
DIRECT_ANSWER = "Start small, keep each step simple, and check the result before going on. " * 9
REASONING = "They want a short and clear answer here. " * 4
CRITIQUE = {"reason": "Each claim follows from the evidence.", "score": 0.9}

Step = tuple[str, list[Reply]]  # a message, and what the model says in return


def day_of(person: int) -> list[Step]:
    chance = random.Random(person)
    facts = chance.sample(FACTS, 2)
    steps = [(direct_question(person * 14 + n), [answer(DIRECT_ANSWER)]) for n in range(14)]
    steps += [(text, [call(name, **given), answer(end)]) for text, name, given, end in TOOL_TURNS]
    chance.shuffle(steps)
    for index, (_, value, told, asked) in enumerate(facts):
        steps.insert(chance.randrange(4) + index, (told, [answer("Noted, thanks for telling me.")]))
        steps.insert(len(steps) - chance.randrange(4), (asked, [answer(f"You told me: {value}.")]))
    return steps


def answer(text: str) -> Reply:
    return Reply(text, reasoning=REASONING)


def extracted(body: dict[str, Any]) -> dict[str, Any]:
    lines = re.findall(r"\[(\d+)\] (.*)", prompt_text(body))
    common = {"kind": "identity", "topic": "life", "only_one": True, "confidence": 0.95}
    return {
        "facts": [
            {"message": int(number), "key": key, "value": value, "sentence": told, **common}
            for number, line in lines
            for key, value, told, _ in FACTS
            if told in line
        ]
    }


def run_job(bot: contenders.Bot, name: str) -> None:
    command = [sys.executable, "-m", "bots.cli", "jobs", "run", name]
    folder = bot.environment["CORVID_HOME"]
    subprocess.run(command, env=bot.environment, cwd=folder, check=True, capture_output=True)


async def main(model: ModelServer, home: Path) -> None:
    model.on_schema("Facts", lambda body: answer(json.dumps(extracted(body))))
    model.on_schema("Scores", answer(json.dumps({**dict.fromkeys(AXES, CRITIQUE), "issues": []})))
    model.on_schema("RunningSummary", answer(json.dumps({"summary": DIRECT_ANSWER})))
    messages = 0
    async with contenders.corvid(
        model.url, home, CORVID_MEMORY__EXTRACTION_DELAY_SECONDS="0"
    ) as bot:
        for steps in zip(*map(day_of, range(PEOPLE)), strict=True):
            for person, (text, replies) in enumerate(steps):
                model.queue(*replies)
                await bot.ask(text, f"person{person}")
                messages += 1
        for job in ("extract", "consolidate", "prune"):
            run_job(bot, job)
    report(home, messages)
    refusals = Counter(failure.status for failure in model.refusals)
    print(f"Counted by Groq: {dict(model.tokens_today)}. Refusals by status: {dict(refusals)}")


def report(home: Path, messages: int) -> None:
    everyones = select(usage.Usage).where(usage.Usage.identity == usage.EVERYONE)
    calls: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    database = Database(Settings(home=home))
    for row in database.run(lambda session: session.exec(everyones).all()):
        calls[row.purpose] += row.calls
        tokens[row.purpose] += row.prompt_tokens + row.completion_tokens
    for purpose, spent in tokens.most_common():
        print(f"{purpose:<16}{calls[purpose]:>4} calls{spent:>9,} tokens")
    with_a_model = select(func.count()).where(TurnRecord.status == "done", TurnRecord.llm_calls > 0)
    print(f"{database.run(lambda session: session.exec(with_a_model).one())} answered by a model")
    print(
        f"{tokens.total():,} tokens for {messages} messages: {tokens.total() / messages:.0f} each"
    )


if __name__ == "__main__":
    with ModelServer.groq_free(2) as server, tempfile.TemporaryDirectory() as folder:
        if "--no-cache" in sys.argv:
            server.cache.least_tokens = sys.maxsize
        asyncio.run(main(server, Path(folder)))
