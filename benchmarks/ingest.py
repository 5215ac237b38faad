"""Adds a 500-page PDF while a chat message is embedded and stored ten times a second.

Run with `python -m benchmarks.ingest`.
"""

import asyncio
import random
import resource
import statistics
import tempfile
import textwrap
import time
from pathlib import Path
from pydoc_data.topics import topics

from core.app.services import Services
from core.knowledge.library import Library
from core.knowledge.search import search
from core.search.reindex import embed_missing
from core.settings import Settings
from core.store import revisions
from tests.sample_files import pdf

PAGES = 500
PAGE_CHARACTERS = 3_000


def book() -> bytes:
    """Real technical English: the sentences of Python's own help, shuffled."""
    sentences = " ".join(" ".join(topics.values()).split()).split(". ")
    text = ". ".join(random.Random(0).choices(sentences, k=PAGES * 40))
    return pdf(*textwrap.wrap(text, PAGE_CHARACTERS)[:PAGES])


async def chat_step(services: Services) -> float:
    started = time.perf_counter()
    await asyncio.sleep(0.1)
    await services.embedder.embed(["What is our refund policy?"])
    await services.db.call(revisions.bump, "benchmark")
    return (time.perf_counter() - started - 0.1) * 1000


async def measure(services: Services, data: bytes) -> None:
    library = Library(services)
    idle = [await chat_step(services) for _ in range(20)]
    started = time.perf_counter()

    async def add() -> None:
        await library.add_bytes("book.pdf", data)
        scope = (await services.directory.local()).scope
        assert await search(services, scope, "metaclass", strict=False)
        [document] = await library.documents()
        print(f"{PAGES} pages, {document.chunk_count} chunks")
        print(f"found by keyword after {time.perf_counter() - started:.1f} s", flush=True)
        await embed_missing(services, document.chunk_count)  # as the background job does
        print(f"embedded after {time.perf_counter() - started:.1f} s")

    adding = asyncio.create_task(add())
    busy = []
    while not adding.done():
        busy.append(await chat_step(services))
    await adding
    print(f"chat step when idle: median {statistics.median(idle):.0f} ms")
    print(f"chat step meanwhile: median {statistics.median(busy):.0f} ms, worst {max(busy):.0f} ms")
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(f"CPU time: {usage.ru_utime:.0f} s; peak memory: {usage.ru_maxrss // 1024} MB")


async def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        services = Services(Settings(home=Path(home)))
        try:
            await measure(services, book())
        finally:
            await services.aclose()


if __name__ == "__main__":
    asyncio.run(main())
