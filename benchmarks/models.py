"""Measures the model layer: `python -m benchmarks.models overhead|embedded`."""

import asyncio
import resource
import sys
import time

from core.llm.models import Models
from core.settings.llm import LlmSettings
from core.types.llm import ChatMessage, Request
from tests.servers.llm import ModelServer

CALLS = 300
AT_ONCE = 100


def request(text: str, max_tokens: int | None = None) -> Request:
    return Request([ChatMessage(role="user", content=text)], max_tokens=max_tokens)


async def overhead() -> None:
    """CPU time of the event loop's thread, which leaves out the stand-in's own."""
    with ModelServer() as server:
        server.fallback = "word " * 50
        question = request("word " * 300)
        for name, settings in {
            "groq": LlmSettings(groq_api_key="key", groq_base_url=server.url),
            "openai": LlmSettings(base_url=server.openai_url, model="test-model"),
        }.items():
            models = Models(settings)
            await models.complete(question)
            for together in (1, AT_ONCE):
                started = time.thread_time()
                for _ in range(CALLS // together):
                    await asyncio.gather(*(models.complete(question) for _ in range(together)))
                milliseconds = (time.thread_time() - started) / CALLS * 1000
                print(f"{name}, {together} at once: {milliseconds:.1f} ms of CPU a call")
            await models.aclose()


async def embedded() -> None:
    models = Models(LlmSettings())
    started = time.perf_counter()
    await models.complete(request("hi", 1))
    print(f"first token, with loading: {time.perf_counter() - started:.1f} s")
    started = time.perf_counter()
    read = await models.complete(request("Crows remember faces. " * 60, 1))
    print(f"reading: {read.prompt_tokens / (time.perf_counter() - started):.0f} tokens/s")
    times = [time.perf_counter() async for _ in models.stream(request("Tell a long story.", 100))]
    print(f"writing: {(len(times) - 2) / (times[-1] - times[0]):.1f} tokens/s")
    await models.aclose()
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    asyncio.run({"overhead": overhead, "embedded": embedded}[sys.argv[1]]())
