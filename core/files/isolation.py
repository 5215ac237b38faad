"""Runs readers in worker processes, so that no file can exhaust or crash Corvid itself.

Workers are kept for a while, which makes a small file cost a round trip and not a start-up.
"""

import atexit
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing import Pipe
from typing import Any, TypeVar

from core.base.errors import CorvidError
from core.files import caps
from core.files.reading import DAMAGED, File

log = logging.getLogger(__name__)

Result = TypeVar("Result")
ScanProgress = Callable[[int], None]  # how many scanned pages are read so far

IDLE_SECONDS = 30
TOO_COMPLEX = "it is too complex: reading it takes more time or memory than a file of its size may"

_WATCH_SECONDS = 0.02
_INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "PYTHONHOME")  # and no secret


class _Worker:
    def __init__(self, niceness: int) -> None:
        import psutil

        self._connection, theirs = Pipe()
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        with theirs:
            self._process = psutil.Popen(
                [sys.executable, "-Pm", "core.files.worker", str(theirs.fileno()), str(niceness)],
                pass_fds=[theirs.fileno()],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is the parent's to handle.
            )
        self.used_at = time.monotonic()

    @property
    def is_fresh(self) -> bool:
        """An idle worker ends itself, though well after it was last fresh."""
        return self._process.poll() is None and time.monotonic() - self.used_at < IDLE_SECONDS

    @property
    def memory_bytes(self) -> int:
        import psutil

        try:
            return int(self._process.memory_info().rss)
        except psutil.Error:
            return 0

    def call(
        self, job: tuple[Any, File], progress: ScanProgress | None, stop: threading.Event | None
    ) -> tuple[str, Any]:
        held, allowed = self.memory_bytes, caps.memory_for(len(job[1].data))
        try:
            self._connection.send(job)
            while not (stop and stop.is_set()):
                if not self._connection.poll(_WATCH_SECONDS):
                    if self.memory_bytes > held + allowed:
                        raise CorvidError(TOO_COMPLEX)
                    continue
                kind, value = self._connection.recv()
                if kind == "memory":
                    allowed = max(allowed, value)
                elif kind != "progress":
                    self.used_at = time.monotonic()
                    return kind, value
                elif progress:
                    progress(value)
        except (EOFError, OSError):
            timed_out = self._process.wait() in (-signal.SIGPROF, -signal.SIGALRM, -signal.SIGKILL)
            raise CorvidError(TOO_COMPLEX if timed_out else DAMAGED) from None
        raise CorvidError("the reading was stopped")

    def end(self) -> None:
        self._connection.close()
        if self._process.poll() is None:
            self._process.kill()
            self._process.wait()


class Pool:
    def __init__(self, size: int, niceness: int, max_idle_bytes: int) -> None:
        self._slots = threading.BoundedSemaphore(size)
        self._niceness, self._max_idle_bytes = niceness, max_idle_bytes
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()
        atexit.register(self.close)

    def run(
        self,
        reader: Callable[[File], Result],
        file: File,
        progress: ScanProgress | None = None,
        stop: threading.Event | None = None,
    ) -> Result:
        with self._slots:
            worker = self._take()
            try:
                kind, value = worker.call((reader, file), progress, stop)
            except BaseException:
                worker.end()
                raise
            self._give_back(worker)
        if kind == "failed":
            log.info("A reader failed.\n%s", value)
            raise CorvidError(DAMAGED)
        if kind == "refused":
            raise value
        result: Result = value
        return result

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().end()

    def _take(self) -> _Worker:
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).is_fresh:
                    return worker
                worker.end()
        return _Worker(self._niceness)

    def _give_back(self, worker: _Worker) -> None:
        if worker.memory_bytes > self._max_idle_bytes:
            worker.end()
            return
        with self._lock:
            self._idle.append(worker)


TEXT = Pool(size=4, niceness=0, max_idle_bytes=150_000_000)
# OCR takes much more memory, so few workers do it, and they keep its models loaded.
OCR = Pool(size=2, niceness=0, max_idle_bytes=caps.MAX_MEMORY_BYTES // 2)
BACKGROUND_OCR = Pool(size=1, niceness=5, max_idle_bytes=caps.MAX_MEMORY_BYTES // 2)
