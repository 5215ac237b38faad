"""Times a 20 MB CSV file, from its upload to a grouped query's result.

Run with `python -m benchmarks.tables`. "Ready" is the whole first turn with the file attached, up
to a scripted model's answer. The first file and query also start their processes.
"""

import asyncio
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from core.app.assistant import Assistant
from core.app.services import Services
from core.knowledge.library import Library
from core.settings import Settings
from core.types.messages import Attachment
from tests.chat import Chat
from tests.servers.llm import ModelServer, call, prompt_text

SIZE_BYTES = 19_990_000
QUERY = "SELECT team, count(*), sum(amount), max(opened) FROM {} GROUP BY 1 ORDER BY 1"


def sheet(is_european: bool) -> bytes:
    """Plain, or with a title, semicolons, "1.234,50 €", percentages and the day first."""
    chance, separator = random.Random(0), ";" if is_european else ","
    header = ["id", "team", "status", "opened", "amount", "share", "customer", "subject"]
    lines = ["Tickets", ""] * is_european + [separator.join(header)]
    size = 100
    while size < SIZE_BYTES - 200:
        day, month, amount = chance.randint(1, 28), chance.randint(1, 12), chance.random() * 9999
        plain = [f"2026-{month:02}-{day:02}", f"{amount:.2f}", f"{chance.random():.2f}"]
        local = [
            f"{day:02}/{month:02}/2026",
            f"{amount:,.2f} €".translate(str.maketrans(",.", ".,")),
            f"{chance.randint(0, 100)}%",
        ]
        row = [str(len(lines)), f"Team {chance.randint(1, 9)}", chance.choice(["open", "closed"])]
        row += local if is_european else plain
        row += [
            f"Customer {chance.randint(1, 50_000)}",
            f"Order {chance.getrandbits(32):x} is late",
        ]
        lines.append(separator.join(row))
        size += len(lines[-1].encode()) + 1
    return "\n".join(lines).encode()


def processor_seconds() -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return time.process_time() + ended.ru_utime + ended.ru_stime + running


@contextmanager
def timed(what: str) -> Iterator[None]:
    started, spent = time.perf_counter(), processor_seconds()
    yield
    seconds = time.perf_counter() - started
    print(f"{what}: {seconds:.2f} s, {processor_seconds() - spent:.2f} s of CPU")


async def measure(chat: Chat, model: ModelServer, name: str, data: bytes) -> None:
    print(f"{name}.csv: {len(data) / 1e6:.1f} MB, {len(data.splitlines()):,} lines")
    chat.files[name] = data
    file = Attachment(name=f"{name}.csv", url=name, size_bytes=len(data))
    with timed("  ready"):
        await chat.say(name, "Here are the tickets", attachments=(file,))
    for which in ("a turn with a grouped query", "another"):
        model.queue(call("query_tables", sql=QUERY.format(name)), "Done.")
        with timed(f"  {which}"):
            await chat.say(name, "What is the total by team?")
        assert "| Team 9 |" in prompt_text(model.chat_requests[-1]) and "(9 rows)" in prompt_text(
            model.chat_requests[-1]
        )


async def main(home: Path, model: ModelServer) -> None:
    llm = {"groq_api_key": "gsk_benchmark", "groq_base_url": model.url}
    settings = {"home": home, "llm": llm, "critic": {"review": "never"}}
    services = Services(Settings.model_validate(settings))
    async with Assistant(services).running() as assistant:
        chat = Chat(assistant)
        await chat.say("ana", "Is the embedding model loaded?")
        await measure(chat, model, "plain", plain := sheet(is_european=False))
        await measure(chat, model, "european", sheet(is_european=True))
        with timed("plain.csv added to the library"):
            await Library(services).add_bytes("plain.csv", plain)
    await services.aclose()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        asyncio.run(main(Path(folder), server))
