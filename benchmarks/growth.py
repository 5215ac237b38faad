"""Whether memory stays flat over 10,000 turns, and a turn stays quick in a full store.

Run with `python -m benchmarks.growth`.
"""

import asyncio
import random
import tempfile
from pathlib import Path

from benchmarks import contenders, recall
from benchmarks.speed import ANSWER, added_ms
from benchmarks.talk import direct_question
from core.search.embeddings import to_bytes
from core.services import Services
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


async def turn_times(model: ModelServer, label: str, home: Path) -> None:
    async with contenders.corvid(model.url, home) as bot:
        await added_ms(bot, model, PEOPLE[:20], turns=40)
        warm = await added_ms(bot, model, PEOPLE[:20])
        cold = await added_ms(bot, model, PEOPLE[100:300])
        print(f"{label}: {warm:.1f} ms a turn; {cold:.1f} ms for a person's first", flush=True)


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
        await turn_times(model, "empty store", Path(folder, "empty"))
        await fill(full := Path(folder, "full"))
        await turn_times(model, "100,000 memories", full)
        await soak(model)


if __name__ == "__main__":
    asyncio.run(main())
