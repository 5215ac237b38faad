"""Imports a Slack export of 100,000 messages with `corvid docs add`, then searches it by keyword.

Run with `python -m benchmarks.chat_export [MESSAGES]`.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics

from core.settings.sources import SHORT_NAMES
from tests.team import export_zip

CHANNELS = 50
NEEDLE = "The quokka migration is set for Tuesday."


def channels(count: int) -> dict[tuple[str, str], list[dict[str, str]]]:
    """Sentences of Python's own help, over a year. About half are replies in threads."""
    chance, sentences = random.Random(0), " ".join(" ".join(topics.values()).split()).split(". ")
    found = {}
    for number in range(CHANNELS):
        messages, at, thread = [], 1_700_000_000.0, ""
        for _ in range(count // CHANNELS):
            at += chance.expovariate(1 / 15_000 if chance.random() < 0.4 else 1 / 60)
            message = {"user": chance.choice(["UADA", "UBEN"]), "ts": f"{at:.6f}"}
            message["text"] = chance.choice(sentences)[:400]
            if chance.random() < 0.2:
                thread = message["ts"] if chance.random() < 0.5 else ""
            messages.append(message | ({"thread_ts": thread} if thread else {}))
        found[f"C{number}", f"channel-{number}"] = messages
    messages[len(messages) // 2]["text"] = NEEDLE
    return found


def corvid(home: Path, *arguments: str) -> tuple[str, float]:
    started, command = time.perf_counter(), [sys.executable, "-m", "bots.cli", *arguments]
    # Without the developer's own settings and tokens.
    variables = {k: v for k, v in os.environ.items() if k not in SHORT_NAMES and "CORVID_" not in k}
    variables |= {"PYTHONPATH": str(Path.cwd()), "CORVID_HOME": str(home)}
    done = subprocess.run(
        command, env=variables, cwd=home.parent, capture_output=True, text=True, check=True
    )
    return done.stdout, time.perf_counter() - started


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        export, home = export_zip(Path(folder, "export.zip"), channels(count)), Path(folder, "home")
        _, seconds = corvid(home, "docs", "add", str(export))
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{count:,} messages in {CHANNELS} channels: {seconds:.1f} s")
        print(
            f"CPU time: {usage.ru_utime + usage.ru_stime:.0f} s; peak: {usage.ru_maxrss // 1024} MB"
        )
        found, seconds = corvid(home, "docs", "search", "quokka migration", "--json")
        assert NEEDLE in json.loads(found)["results"][0]["text"]
        print(f"found by keyword, in a new process: {seconds:.1f} s")
        print(f"the same export again: {corvid(home, 'docs', 'add', str(export))[1]:.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
