"""Whether memory stays flat over 10,000 turns, and a turn stays quick in a full store.

Run with `python -m benchmarks.growth`.
"""

import asyncio
import random
import tempfile
from pathlib import Path

from benchmarks import contenders, recall
from benchmarks.speed import ANSWER, added_ms, show
from benchmarks.talk import direct_question
from core.app.services import Services
from core.search.embeddings import to_bytes
from core.settings import Settings
from core.store import memories
from core.store.memories import Memory
from tests.servers.llm import ModelServer, Reply

PEOPLE = [f"person{number}" for number in range(1000)]
MEMORIES_EACH = 100
TURNS = 10_000
AT_ONCE = 20


async def fill(home: Path) -> None:
    services = Services(Settings(home=home))
    texts = [recall.remark() for _ in range(2000)]
    embedded = list(zip(texts, map(to_bytes, await services.embedder.embed(texts)), strict=True))
    common = {
        "kind": "message",
        "embedding_model": services.embedder.name,
        "at": services.clock.now(),
    }
    for person in PEOPLE:
        own = {"owner": f"api:{person}", "audience": f"dm:api:{person}", **common}
        chosen = random.Random(person).sample(embedded, MEMORIES_EACH)
        services.db.run(memories.save, [Memory(text=t, embedding=e, **own) for t, e in chosen])
    await services.aclose()


async def turn_times(model: ModelServer, full_home: Path) -> None:
    async with (
        contenders.corvid(model.url) as empty,
        contenders.corvid(model.url, full_home) as full,
    ):
        await added_ms([empty, full], model, PEOPLE[:20], rounds=2)
        show("", ["empty", "full"])
        for label, people in (("a turn", PEOPLE[:20]), ("a person's first", PEOPLE[100:300])):
            show(label, map("{:.1f} ms".format, await added_ms([empty, full], model, people)))


async def soak(model: ModelServer) -> None:
    model.fallback = Reply(ANSWER)
    async with contenders.corvid(model.url) as bot:
        for start in range(0, TURNS, AT_ONCE):
            numbers = range(start, start + AT_ONCE)
            await asyncio.gather(*(bot.ask(direct_question(n), PEOPLE[n % 200]) for n in numbers))
            model.requests.clear()
            if numbers.stop % 1000 == 0:
                print(f"after {numbers.stop:>6,} turns: {bot.resident_mb:.0f} MB", flush=True)


async def main() -> None:
    with ModelServer() as model, tempfile.TemporaryDirectory() as folder:
        await fill(Path(folder))
        await turn_times(model, Path(folder))
        await soak(model)


if __name__ == "__main__":
    asyncio.run(main())
