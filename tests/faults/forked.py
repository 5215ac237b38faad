"""`corvid run`, forked from a process that has done the imports, which are most of a start."""

import multiprocessing
import os
import sys
from multiprocessing.reduction import DupFd

from tests.process import Running

_PRELOADED = [
    *["bots.cli.run", "bots.cli.serving", "bots.discord", "bots.slack", "core.app.assistant"],
    *[
        "core.plugin.tool_registry",
        "core.work.schedule",
        "dateparser",
        "fastembed",
        "qdrant_client",
    ],
    *["openai.resources.chat", "core.llm.models", "tests.faults.traffic", "core.app.features"],
]


class Forked(Running):
    def start(self):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        self.process = _Child(context, self.environment, self._log)


class _Child:
    """As much of `subprocess.Popen` as `Running` uses."""

    def __init__(self, context, environment, log):
        self._process = context.Process(target=_run, args=(environment, _Shared(log)))
        self._process.start()
        self.kill, self.wait = self._process.kill, self._process.join

    def poll(self):
        return self._process.exitcode


class _Shared:
    """An open file on its way to the child."""

    def __init__(self, file):
        self._file = file

    def __reduce__(self):
        return _received, (DupFd(self._file.fileno()),)


def _received(descriptor):
    return descriptor.detach()


def _run(environment, log):
    from bots.cli import main

    os.environ.clear()
    os.environ.update(environment)
    sys.path += environment["PYTHONPATH"].split(os.pathsep)
    sys.argv = ["corvid", "run", "--no-dashboard"]
    for stream in (1, 2):
        os.dup2(log, stream)
    main()
