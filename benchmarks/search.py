"""How long a search of 500,000 chat messages in 200 channels takes, and of a tenth as many.

    python -m benchmarks.search [--messages 500000] [--thread 5]

Each thread is one chunk, so `--thread 1` is the worst case. The words are drawn as often as in real
text (Zipf's law), and the vectors at random. The asker may read all channels but one. Each size is
searched in a new process, and each time includes embedding the query and checking rights.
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
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from sqlalchemy import insert
from sqlmodel import Session

from core.app.services import Services
from core.history import sources
from core.history.retrieval import Query, search
from core.history.rights import Rights
from core.history.units import THREAD
from core.search.embeddings import to_bytes
from core.settings import Settings
from core.store import documents
from core.store.chat_index import IndexedChannel, IndexedMessage, audience_of
from core.store.database import Database
from core.store.documents import Chunk, Document
from core.text.times.periods import Period
from core.text.words import words
from core.types.messages import Message, Place, message_ref

CHANNELS = [
    Place(platform="slack", kind="channel", visibility="open", channel=f"C{n}", name=f"c{n}")
    for n in range(200)
]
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


def store(
    session: Session, model: str, threads: list[tuple[int, list[str]]], vectors: np.ndarray
) -> None:
    """As an imported export leaves them, but with the given vectors."""
    drafts, messages = [], []
    for (number, said), vector in zip(threads, vectors, strict=True):
        at, place = END - timedelta(minutes=5 * number), CHANNELS[number % len(CHANNELS)]
        audience, unit, link = audience_of(place), f"thread:{number}", f"https://chat.test/{number}"
        shared = {"audience": audience, "unit": unit, "thread": str(number), "link": link}
        shared |= {"author": "slack:U1", "name": "Ada", "files": "", "imported": True}
        for position, text in enumerate(said):
            sent_at, ref = (
                at + timedelta(seconds=position),
                message_ref(place, f"{number}.{position}"),
            )
            messages.append(
                shared | {"ref": ref, "text": text, "sent_at": sent_at, "changed_at": at}
            )
        document = Document(
            kind="chat", audience=audience, location=unit, source=THREAD, title="", updated_at=at
        )
        embedded = {
            "embedding": to_bytes(vector / np.linalg.norm(vector)),
            "embedding_model": model,
        }
        drafts.append((document, [Chunk(text="\n".join(said), at=at, link=link, **embedded)]))
    session.connection().execute(insert(IndexedMessage), messages)
    documents.write_many(session, drafts)


def add_channels(session: Session) -> None:
    for place in CHANNELS:
        where = {"audience": audience_of(place), "platform": "slack", "place": place.model_dump()}
        is_open = place is not CHANNELS[0]
        session.add(IndexedChannel(**where, state="imported", since=END, exported_open=is_open))


def fill(home: Path, threads: int, messages_each: int) -> None:
    settings, chance, said = Settings(home=home), np.random.default_rng(0), texts(0, MESSAGE_WORDS)
    numbered = ((number, list(islice(said, messages_each))) for number in range(threads))
    with closing(Database(settings)) as db:
        db.run(add_channels)
        while batch := list(islice(numbered, 2000)):
            vectors = chance.standard_normal((len(batch), 384), np.float32)
            db.run(store, settings.embeddings.model, batch, vectors)


async def measure(home: Path, launched: float) -> None:
    async with aclosing(Services(Settings(home=home))) as services:
        message, questions = Message.direct("", "cli"), texts(1, QUESTION_WORDS)
        rights = Rights(services, await services.directory.caller_of(message), message)

        async def timed(channels: int | None, period: Period) -> tuple[float, float]:
            query = Query(next(questions), 5, 3000, period=period, strict=False)
            started, cpu = time.perf_counter(), time.process_time()
            among = list((await services.db.call(sources.candidates, rights)).values())
            assert await search(rights, among[:channels], query)
            return time.perf_counter() - started, time.process_time() - cpu

        def report(label: str, wall: float, cpu: float) -> None:
            print(f"  {label:<44}{wall * 1000:8.0f} ms ({cpu * 1000:.0f} ms of CPU)", flush=True)

        await timed(None, Period())
        report(
            "first search, from the process's launch", time.time() - launched, time.process_time()
        )
        await asyncio.to_thread(services.index.embedded.catch_up)
        report("vectors all in Qdrant, likewise", time.time() - launched, time.process_time())
        for label, *only in [
            ("search, p50", None, Period()),
            ("in one channel", 1, Period()),
            ("in the last 30 days", None, Period(since=END - timedelta(days=30))),
        ]:
            runs = [await timed(*only) for _ in range(SEARCHES)]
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
