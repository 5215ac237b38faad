"""Starts the model's child process on first use, and passes jobs to it."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncGenerator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from core.llm.embedded import weights
from core.llm.engine import Fault

Json = dict[str, Any]

STOPPED = "The embedded model stopped, perhaps for lack of memory."
PACKAGE_ROOT = Path(__file__).parents[3]


class ModelProcess:
    def __init__(self, model: str) -> None:
        self._model = model
        self._child: asyncio.subprocess.Process | None = None
        self._life: asyncio.Task[None] | None = None
        self._ready = False
        self._inboxes: dict[int, asyncio.Queue[Json | Fault]] = {}
        self._unsent: dict[int, Json] = {}
        self._ids = count(1)

    async def generate(self, request: Json) -> AsyncGenerator[Json, None]:
        """Chat-completion chunks. Leaving early stops the generation, but never the loading."""
        job = next(self._ids)
        inbox = self._inboxes[job] = asyncio.Queue()
        self._unsent[job] = request
        if self._life is None or self._life.done():
            self._life = asyncio.create_task(self._live())
        self._send_jobs()
        try:
            while not isinstance(result := await inbox.get(), Fault):
                if "error" in result:
                    raise _generation_fault(result["error"])
                if "chunk" not in result:
                    return
                yield result["chunk"]
            raise result
        finally:
            del self._inboxes[job]
            if self._unsent.pop(job, None) is None:
                self._write({"id": job})

    async def aclose(self) -> None:
        if self._life:
            self._life.cancel()
            await asyncio.wait([self._life])

    async def _live(self) -> None:
        fault, environment = Fault("refused", STOPPED), _child_environment()
        try:
            if not weights.is_ready(self._model):
                await self._start("prepare", environment)
                await self._stop()  # This gives back the memory that quantising took.
            results = await self._start("serve", environment)
            self._ready = True
            self._send_jobs()
            async for line in results:
                result = json.loads(line)
                if inbox := self._inboxes.get(result["id"]):
                    inbox.put_nowait(result)
        except Fault as failure:
            fault = failure
        finally:
            self._ready = False
            await self._stop()
            for inbox in self._inboxes.values():
                inbox.put_nowait(fault)

    async def _start(self, mode: str, environment: dict[str, str]) -> asyncio.StreamReader:
        self._child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "core.llm.embedded.worker", mode, self._model),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        assert self._child.stdout
        status = json.loads(await self._child.stdout.readline() or "{}")
        if not status.get("ready"):
            raise Fault("missing", status.get("error", STOPPED), status.get("detail", ""))
        return self._child.stdout

    async def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate(b"")

    def _send_jobs(self) -> None:
        while self._ready and self._unsent:
            job = min(self._unsent)
            self._write({"id": job, "request": self._unsent.pop(job)})

    def _write(self, job: Json) -> None:
        if self._ready and self._child and self._child.stdin:
            self._child.stdin.write(json.dumps(job).encode() + b"\n")


def _child_environment() -> dict[str, str]:
    """mistralrs's threads spin while they wait for each other, and crawl on a busy machine."""
    defaults = {"RUST_LOG": "off", "CANDLE_BARRIER_POOL_SPIN_LIMIT": "3000"}
    if hasattr(os, "getloadavg") and os.getloadavg()[0] > (os.cpu_count() or 1):
        defaults["RAYON_NUM_THREADS"] = "1"
    if not os.isatty(2):
        # Hugging Face hides its count of bytes from a log, where it then seems to hang.
        defaults |= {"TQDM_POSITION": "-1", "TQDM_MININTERVAL": "5"}
    path = os.pathsep.join(filter(None, [str(PACKAGE_ROOT), os.environ.get("PYTHONPATH")]))
    return {**defaults, **os.environ, "PYTHONPATH": path}


def _generation_fault(error: str) -> Fault:
    if "length" in error:
        return Fault("overflow", "The message is too long for the embedded model.", error)
    return Fault("refused", "The embedded model could not answer.", error)
