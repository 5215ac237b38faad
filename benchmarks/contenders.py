"""Corvid and nanobot as processes that are driven over HTTP, from outside."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from tests.waiting import free_port

# Not the keys and tokens of whoever runs this.
_INHERITED = ("PATH", "HOME", "XDG_CACHE_HOME", "FASTEMBED_CACHE_PATH", "HF_HUB_OFFLINE")


@dataclass(frozen=True)
class Bot:
    name: str
    url: str
    process: subprocess.Popen[bytes]
    http: aiohttp.ClientSession
    environment: dict[str, str]

    async def ask(self, text: str, user: str) -> float:
        """The seconds until the whole reply has arrived."""
        path, body = "/chat", {"query": text, "user": user}
        if self.name == "nanobot":
            messages = [{"role": "user", "content": text}]
            path, body = "/v1/chat/completions", {"messages": messages, "session_id": user}
        started = time.perf_counter()
        async with self.http.post(self.url + path, json=body, raise_for_status=True) as response:
            reply = await response.json()
        if reply.get("error"):
            raise RuntimeError(f"{self.name} failed: {reply['error']}")
        return time.perf_counter() - started

    @property
    def resident_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


@asynccontextmanager
async def corvid(
    model_url: str, home: Path | None = None, flags: Sequence[str] = (), **settings: str
) -> AsyncIterator[Bot]:
    """With every default, but for the rate limit."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        variables = {
            "CORVID_HOME": str(home or folder),
            "CORVID_API_PORT": str(port),
            "CORVID_LIMITS__MESSAGES_PER_MINUTE": "0",
            "GROQ_API_KEY": "benchmark",
            "GROQ_BASE_URL": model_url,
            "PYTHONPATH": str(Path(__file__).parent.parent),
        }
        command = [sys.executable, "-m", "bots.cli", "run", "--no-dashboard", *flags]
        async with _serving("Corvid", command, variables | settings, folder, port) as bot:
            yield bot


@asynccontextmanager
async def nanobot(model_url: str, executable: Path) -> AsyncIterator[Bot]:
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        config = {
            "providers": {"custom": {"apiKey": "benchmark", "apiBase": f"{model_url}/v1"}},
            "agents": {"defaults": {"provider": "custom", "model": "test-model"}},
        }
        (file := Path(folder, "config.json")).write_text(json.dumps(config))
        command = [str(executable), "serve", "--port", str(port), "--config", str(file)]
        async with _serving("nanobot", command, {"HOME": folder}, folder, port) as bot:
            yield bot


@asynccontextmanager
async def _serving(
    name: str, command: list[str], variables: dict[str, str], folder: str, port: int
) -> AsyncIterator[Bot]:
    kept = {key: value for key, value in os.environ.items() if key in _INHERITED}
    environment, log = kept | variables, Path(folder, "log")
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env=environment, cwd=folder, stdout=output, stderr=output
        )
    try:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            bot = Bot(name, f"http://127.0.0.1:{port}", process, http, environment)
            async with asyncio.timeout(300):
                while not await _is_healthy(bot):
                    if process.poll() is not None:
                        raise RuntimeError(f"{name} did not start:\n{log.read_text()}")
                    await asyncio.sleep(0.2)
            yield bot
    finally:
        process.terminate()
        process.wait()


async def _is_healthy(bot: Bot) -> bool:
    with suppress(aiohttp.ClientError):
        async with bot.http.get(f"{bot.url}/health") as response:
            return response.ok
    return False
