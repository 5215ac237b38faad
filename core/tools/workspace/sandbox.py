"""Runs a command in bubblewrap, within limits on time, memory, processes and output."""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

from core.plugin.tool_context import ToolError
from core.settings.workspace import WorkspaceSettings
from core.tools.workspace.folder import Folder
from core.tools.workspace.mounts import view_options

MAX_OUTPUT_BYTES = 64 * 1024
_MAX_WRITTEN_FILE_BYTES = 1024**3
_WATCH_SECONDS = 0.05
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--hostname", "workspace"),
)
# Printed from inside, to tell a sandbox that failed from a command that failed.
_STARTED = b"started\n"


@dataclass(frozen=True)
class Outcome:
    output: str
    """Standard output and standard error, in the order written."""
    exit_code: int
    stopped: str | None
    """Which limit ended the command, as a sentence."""
    truncated: bool


class _Capture:
    """Keeps the start and the end of a stream, since errors and totals come last."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = bytearray()
        self.dropped = 0

    async def drain(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(MAX_OUTPUT_BYTES):
            self._kept += chunk
            if (excess := len(self._kept) - self._limit) > 0:
                del self._kept[self._limit // 2 : self._limit // 2 + excess]
                self.dropped += excess

    def text(self) -> str:
        gap = f"\n[{self.dropped:,} bytes left out]\n".encode() if self.dropped else b""
        kept = self._kept[: self._limit // 2] + gap + self._kept[self._limit // 2 :]
        return kept.decode(errors="replace").replace("\0", "\ufffd")


async def run_sandboxed(
    command: Sequence[str],
    folder: Folder,
    settings: WorkspaceSettings,
    max_output_bytes: int,
) -> Outcome:
    """Raises ToolError if there is no working sandbox. Nothing started outlives the call."""
    launcher = await asyncio.to_thread(_launcher, folder, settings)
    with folder.guarding_settings():
        return await _run([*launcher, *command], settings, max_output_bytes)


async def _run(command: list[str], settings: WorkspaceSettings, max_output_bytes: int) -> Outcome:
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        # Not --clearenv: bubblewrap's own environment is readable inside, in /proc/1/environ.
        env={},
    )
    assert process.stdout is not None
    capture = _Capture(max_output_bytes)
    reading = asyncio.create_task(capture.drain(process.stdout))
    try:
        stopped = await _watch(process, settings)
    finally:
        _kill(process)
        await reading
        exit_code = await process.wait()
    warnings, started, output = capture.text().partition(_STARTED.decode())
    if not started and not stopped:
        raise ToolError(f"The sandbox does not work here, so nothing ran: {warnings.strip()}")
    return Outcome(output, exit_code, stopped, truncated=capture.dropped > 0)


def _launcher(folder: Folder, settings: WorkspaceSettings) -> list[str]:
    bubblewrap = shutil.which("bwrap")
    if bubblewrap is None:
        raise ToolError("Commands need a sandbox, and bubblewrap (bwrap) is not installed.")
    # Set inside, where the kernel counts the sandbox's processes and not all of the user's.
    limits = (
        f"ulimit -c 0 -u {settings.max_processes} -d {settings.memory_mb * 1024}"
        f" -f {_MAX_WRITTEN_FILE_BYTES // 1024}"
    )
    start = f'{limits} && printf "{_STARTED.decode()}" && exec "$@"'
    view = view_options(folder, read_only=settings.read_only)
    return [bubblewrap, *_ISOLATION, *view, "--", "bash", "-c", start, "sandbox"]


async def _watch(process: asyncio.subprocess.Process, settings: WorkspaceSettings) -> str | None:
    """Returns when the command ends, or with the limit that it passed.

    `ulimit` is not enough: it caps each process's memory alone, and root's processes not at all.
    """
    try:
        async with asyncio.timeout(settings.timeout_seconds):
            while process.returncode is None:
                tasks, memory_bytes = await asyncio.to_thread(_usage, process.pid)
                if tasks > settings.max_processes:
                    return f"Stopped at the limit of {settings.max_processes} processes."
                if memory_bytes > settings.memory_mb * 1024 * 1024:
                    return f"Stopped at the memory limit of {settings.memory_mb} MiB."
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), _WATCH_SECONDS)
    except TimeoutError:
        return f"Stopped at the time limit of {settings.timeout_seconds:g} s."
    return None


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


def _usage(pid: int) -> tuple[int, int]:
    tasks = memory_bytes = 0
    for child in _descendants(pid):
        with suppress(psutil.Error):
            tasks += child.num_threads()
            memory_bytes += child.memory_info().rss
    return tasks, memory_bytes


def _kill(process: asyncio.subprocess.Process) -> None:
    if process.returncode is not None:
        return
    # The first descendant is the sandbox's init, and the kernel ends the rest with it.
    # --die-with-parent does the same, but only once bubblewrap has finished setting up.
    for init in _descendants(process.pid)[:1]:
        with suppress(psutil.Error):
            init.kill()
    with suppress(ProcessLookupError):
        process.kill()
