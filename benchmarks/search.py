"""How long a search of 500,000 chat messages in 200 channels takes, and of a tenth as many.

    python -m benchmarks.search [--messages 500000] [--thread 5]

Each thread is one chunk, so `--thread 1` is the worst case. The words are drawn as often as in real
text (Zipf's law), and the vectors at random. The asker may read all channels but one. Each size is
searched in a new process, and each time includes embedding the query.
"""

import argparse
import asyncio
import os
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from core.app.services import Services
from core.knowledge.search import search
from core.search.embeddings import to_bytes
from core.search.filters import EVERYTHING, Filter
from core.settings import Settings
from core.store import documents
from core.store.database import Database
from core.store.documents import Chunk, Document
from core.text.words import words

CHANNELS = [f"channel:slack:C{number}" for number in range(200)]
VOCABULARY, MESSAGE_WORDS, QUESTION_WORDS, SEARCHES = 50_000, 18, 12, 100
END = datetime(2026, 1, 1, tzinfo=UTC)


def texts(seed: int, length: int) -> Iterator[str]:
    """Python's own help gives the common words, stop words among them. The rest are made up."""
    common = [word for word, _ in Counter(words(" ".join(topics.values()))).most_common()]
    vocabulary = np.array(common + [f"w{n}" for n in range(VOCABULARY - len(common))], object)
    shares = 1 / np.arange(1, VOCABULARY + 1)
    chance = np.random.default_rng(seed)
    while True:
        yield from map(" ".join, chance.choice(vocabulary, (1000, length), p=shares / shares.sum()))


def thread(settings: Settings, number: int, text: str, vector: np.ndarray) -> documents.Draft:
    at = END - timedelta(minutes=5 * number)
    audience = CHANNELS[number % len(CHANNELS)]
    document = Document(
        kind="chat", audience=audience, location=str(number), source="chat", title="", updated_at=at
    )
    embedding, model = to_bytes(vector / np.linalg.norm(vector)), settings.embeddings.model
    return document, [Chunk(text=text, at=at, embedding=embedding, embedding_model=model)]


def fill(home: Path, threads: int, messages_each: int) -> None:
    settings, chance = Settings(home=home), np.random.default_rng(0)
    drafts = (
        thread(settings, number, text, chance.standard_normal(384, np.float32))
        for number, text in zip(
            range(threads), texts(0, MESSAGE_WORDS * messages_each), strict=False
        )
    )
    with closing(Database(settings)) as db:
        while batch := list(islice(drafts, 2000)):
            db.run(documents.write_many, batch)


async def measure(home: Path, launched: float) -> None:
    async with aclosing(Services(Settings(home=home))) as services:
        scope = (await services.directory.local()).scope
        scope, questions = (
            replace(scope, documents=frozenset(CHANNELS[1:])),
            texts(1, QUESTION_WORDS),
        )

        async def timed(only: Filter) -> tuple[float, float]:
            question, started, cpu = next(questions), time.perf_counter(), time.process_time()
            assert await search(services, scope, question, limit=5, strict=False, only=only)
            return time.perf_counter() - started, time.process_time() - cpu

        def report(label: str, wall: float, cpu: float) -> None:
            print(f"  {label:<44}{wall * 1000:8.0f} ms ({cpu * 1000:.0f} ms of CPU)", flush=True)

        await timed(EVERYTHING)
        report(
            "first search, from the process's launch", time.time() - launched, time.process_time()
        )
        await asyncio.to_thread(services.index.embedded.catch_up)
        report("vectors all in Qdrant, likewise", time.time() - launched, time.process_time())
        for label, only in [
            ("search, p50", EVERYTHING),
            ("in one channel", Filter(audiences=CHANNELS[1:2])),
            ("in the last 30 days", Filter(since=END - timedelta(days=30))),
        ]:
            runs = [await timed(only) for _ in range(SEARCHES)]
            report(label, *map(median, zip(*runs, strict=True)))
        started, cpu = time.perf_counter(), time.process_time()
        await services.erasure.erase(["document:2"])
        report("erasing a thread", time.perf_counter() - started, time.process_time() - cpu)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"  {'peak memory, shared memory included':<44}{peak:8} MB")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--messages", type=int, default=500_000)
    parser.add_argument("--thread", type=int, default=5, help="messages in a thread")
    parser.add_argument("--search", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.search:
        asyncio.run(measure(Path(options.search[0]), float(options.search[1])))
        return
    for messages in (options.messages // 10, options.messages):
        with TemporaryDirectory() as home:
            fill(Path(home), messages // options.thread, options.thread)
            print(f"{messages:,} messages, {options.thread} to a thread", flush=True)
            command = [
                sys.executable,
                "-m",
                "benchmarks.search",
                "--search",
                home,
                str(time.time()),
            ]
            subprocess.run(command, check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})


if __name__ == "__main__":
    main()
