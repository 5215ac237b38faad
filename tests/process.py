"""`corvid run` as a process of its own."""

import subprocess
import sys
import tempfile
from contextlib import suppress

import httpx

from tests.waiting import free_port, until


class Running:
    """Leaving the `with` block kills it. `start` may be called again after a kill."""

    def __init__(self, environment, *arguments, executable=(sys.executable, "-m", "bots.cli")):
        self.api_port, self.dashboard_port = free_port(), free_port()
        ports = {"CORVID_API_PORT": self.api_port, "CORVID_DASHBOARD_PORT": self.dashboard_port}
        self.environment = environment | {name: str(port) for name, port in ports.items()}
        self.command = [*executable, *(arguments or ("run", "--no-dashboard"))]
        self.url = f"http://127.0.0.1:{self.api_port}"

    def __enter__(self):
        self._log = tempfile.TemporaryFile("a+")
        self.start()
        return self

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(self.output)
        self._log.close()

    def start(self):
        self.process = subprocess.Popen(
            self.command, env=self.environment, stdout=self._log, stderr=self._log
        )

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def output(self):
        self._log.seek(0)
        return self._log.read()

    async def health(self):
        assert self.process.poll() is None, self.output
        with suppress(httpx.TransportError):
            # Polled often, and loading certificates takes longer than the request.
            async with httpx.AsyncClient(verify=False) as client:
                return (await client.get(f"{self.url}/health")).json()
        return {"status": "unreachable", "parts": {}}

    async def ready(self):
        async def is_ready():
            return (await self.health())["status"] == "ok"

        await until(is_ready, 240)

    async def ask(self, query, **fields):
        async with httpx.AsyncClient(timeout=300) as client:
            response = await client.post(f"{self.url}/chat", json={"query": query, **fields})
        return response.raise_for_status().json()
