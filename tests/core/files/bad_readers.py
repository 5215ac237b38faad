"""Readers that misbehave, in a module that a worker process can import."""

import os
import re

from core.files import caps


def never_ends(file):
    caps.report_scanned(0)
    re.match(r"(a+)+b", "a" * 100)


def fills_memory(file):
    held = []
    while len(held) < 100:
        held.append(b"x" * 10_000_000)
    never_ends(file)


def crashes(file):
    os._exit(1)


def looks_around(file):
    return os.getpid(), list(os.environ)
