"""How long recall takes for a person with 2,000 memories, among 100,000 in all.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.recall

The `corvid` command sets that variable itself.
Each figure includes embedding the query, and is the median of its runs.
"""

import asyncio
import random
import resource
from collections.abc import Awaitable, Callable
from datetime import timedelta
from statistics import median
from time import perf_counter

from core.app.scratch import scratch_services
from core.app.services import Services
from core.memory.recall import recall
from core.search.embeddings import to_bytes
from core.search.index import Index
from core.settings import load_settings
from core.store import memories
from core.store.memories import Memory
from core.types.audience import Scope, scope_for
from core.types.messages import Place, Sender

OWN, OTHERS, EACH = 2_000, 980, 100
VERBS = ["bought", "fixed", "sold", "painted", "lost", "borrowed", "ordered", "tested", "found"]
THINGS = ["bicycle", "cello", "laptop", "kayak", "telescope", "oven", "tent", "camera", "piano"]
PEOPLE = ["my sister", "Amara", "our neighbour", "Jonas", "the landlord", "Priya", "a colleague"]
TOWNS = ["Ghent", "Porto", "Osaka", "Leeds", "Quito", "Tartu", "Perth", "Lyon", "Accra"]
CHANNEL = Place(platform="slack", kind="channel", channel="general", visibility="open")
DM = Place(platform="slack")

chance = random.Random(0)


def remark() -> str:
    verb, thing, person, town = map(chance.choice, (VERBS, THINGS, PEOPLE, TOWNS))
    return f"I {verb} a {thing} with {person} in {town}, which took {chance.randrange(99)} days."


def scope_of(user: object, place: Place = DM) -> Scope:
    return scope_for(Sender(platform="slack", user_id=str(user)), place)


def store(services: Services, user: object, embedded: list[tuple[str, bytes]]) -> None:
    """A quarter of them are said in a channel."""
    scopes = [scope_of(user)] * 3 + [scope_of(user, CHANNEL)]
    rows = [
        Memory(
            owner=scopes[0].identity,
            audience=scopes[number % 4].audience,
            kind="message",
            text=text,
            embedding=embedding,
            embedding_model=services.embedder.name,
            at=services.clock.now() - timedelta(hours=number),
        )
        for number, (text, embedding) in enumerate(embedded)
    ]
    services.db.run(memories.save, rows)


async def report(
    label: str, runs: int, ask: Callable[[int], Awaitable[object]], before: Callable[[], None]
) -> None:
    seconds = []
    for run in range(runs):
        before()
        started = perf_counter()
        await ask(run)
        seconds.append(perf_counter() - started)
    print(f"{label:<48}{median(seconds) * 1000:8.1f} ms")


async def measure(services: Services) -> None:
    texts = [remark() for _ in range(OWN)]
    vectors = await services.embedder.embed(texts, background=True)
    embedded = list(zip(texts, map(to_bytes, vectors), strict=True))
    store(services, "me", embedded)
    for user in range(OTHERS):
        store(services, user, chance.sample(embedded, EACH))
    await services.index.warm()

    def ask(user: object, place: Place = DM) -> Awaitable[object]:
        question = f"Where is my {chance.choice(THINGS)} from {chance.choice(TOWNS)}?"
        return recall(services, scope_of(user, place), question)

    def nothing() -> None:
        pass

    def forget_cache() -> None:
        services.index = Index(services.db, services.embedder, services.clock, services.settings)

    def add_one() -> None:
        store(services, "me", [chance.choice(embedded)])

    await report("2,000 memories, cold", 5, lambda _: ask("me"), forget_cache)
    await report("2,000 memories, warm", 100, lambda _: ask("me"), nothing)
    await report("2,000 memories, one added before each", 100, lambda _: ask("me"), add_one)
    await report("the same, in a channel that sees 500", 100, lambda _: ask("me", CHANNEL), add_one)
    await report("100 memories, cold", OTHERS, ask, nothing)
    await report("100 memories, warm", 100, lambda _: ask(0), nothing)
    await report("no memories", 100, lambda _: ask("nobody"), nothing)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{'peak resident memory (Linux)':<48}{peak:8.0f} MB")


async def main() -> None:
    async with scratch_services(load_settings()) as services:
        await measure(services)


if __name__ == "__main__":
    asyncio.run(main())
