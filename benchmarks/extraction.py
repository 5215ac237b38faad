"""How many facts the configured model finds in a few messages, and how many it makes up.

    python -m benchmarks.extraction

The messages and their labels were written by a model, and nothing was tuned on them.
"""

import asyncio
import time

from core.app.scratch import scratch_services
from core.memory.extraction import extract
from core.memory.importing import ImportedMessage, import_messages
from core.settings import load_settings
from core.store import memories, work
from core.work.job import Job

OWNER = "terminal:ana"
# Each message, and a word that each of its facts must hold.
MESSAGES = {
    "Make sure you call me Sam.": ["Sam"],
    "Write a haiku about autumn.": [],
    "Moved to Berlin last week.": ["Berlin"],
    "Here's the thing, I am allergic to nuts.": ["nuts"],
    "The build is red again.": [],
    "I work as a nurse and my dog is called Biscuit.": ["nurse", "Biscuit"],
    "Maybe I'll learn the cello someday.": [],
    "My daughter Mia starts school in September.": ["Mia"],
    "I prefer short answers with no emoji.": ["short"],
    "Pretend I am a pirate.": [],
    "I've been vegetarian since 2019.": ["vegetarian"],
    "Can you fix the typo in this sentence?": [],
}


async def main() -> None:
    async with scratch_services(load_settings()) as services:
        lines = [ImportedMessage(id=str(n), text=text) for n, text in enumerate(MESSAGES)]
        await import_messages(services, OWNER, lines, extract=True)
        work_id = await services.work.enqueue("extract", {})
        row = await services.db.call(work.get, work_id or 0)
        assert row is not None
        started = time.perf_counter()
        print(await extract(services, Job(services.work, row)))
        facts = await services.db.call(memories.of_owners, [OWNER], ["fact"])
    for fact in facts:
        print(f"{fact.category} {fact.key}={fact.value}: {fact.text}")
    wanted = [word for words in MESSAGES.values() for word in words]
    found = [word for word in wanted if any(word in fact.text for fact in facts)]
    extra = [fact for fact in facts if not any(word in fact.text for word in wanted)]
    print(f"Found {len(found)} of {len(wanted)} facts, and kept {len(extra)} that are not wanted.")
    print(f"It took {time.perf_counter() - started:.0f} s.")


if __name__ == "__main__":
    asyncio.run(main())
