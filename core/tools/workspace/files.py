"""Listings and pages of text, sized for a prompt."""

import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from core.base.errors import CorvidError
from core.plugin.tool_context import ToolError, ToolOutput
from core.text.decoding import decode_text
from core.tools.workspace.folder import Folder

PAGE_CHARACTERS = 12_000
_MAX_ENTRIES = 200
_GENERATED = {".git", ".venv", "__pycache__", "node_modules", "target"}


def listing(folder: Folder, path: str, *, recursive: bool) -> ToolOutput:
    entries = list(islice(walk(folder, path, recursive), _MAX_ENTRIES + 1))
    lines = sorted(_describe(*entry) for entry in entries[:_MAX_ENTRIES])
    if truncated := len(entries) > _MAX_ENTRIES:
        lines.append(f"[Only {_MAX_ENTRIES} entries are shown. List a subfolder, or use find.]")
    return ToolOutput("\n".join(lines) or "The folder is empty.", truncated=truncated)


def walk(folder: Folder, path: str, recursive: bool) -> Iterator[tuple[str, os.stat_result]]:
    """Shallow entries come first, so that one deep folder can't crowd out the rest."""
    pending = deque(folder.entries(path))
    while pending:
        name, status = pending.popleft()
        yield name, status
        if (
            recursive
            and stat.S_ISDIR(status.st_mode)
            and PurePosixPath(name).name not in _GENERATED
        ):
            with suppress(ToolError):  # A folder that can't be read is still listed.
                pending += folder.entries(name)


def _describe(name: str, status: os.stat_result) -> str:
    name = os.fsencode(name).decode(errors="replace").replace("\n", "\\n")
    if stat.S_ISDIR(status.st_mode):
        return f"{name}/"
    if stat.S_ISLNK(status.st_mode):
        return f"{name} (link)"
    return f"{name} ({status.st_size:,} bytes)"


def page(folder: Folder, path: str, start_line: int) -> ToolOutput:
    data = folder.read(path)
    try:
        text = decode_text(data)
    except CorvidError as error:
        raise ToolError(f"{path} can't be read: {error}.") from None
    if not text:
        return ToolOutput("The file is empty.")
    total = text.removesuffix("\n").count("\n") + 1
    if start_line > total:
        raise ToolError(f"{path} ends at line {total}.")
    rest = text.split("\n", start_line - 1)[-1]
    if len(rest.removesuffix("\n")) <= PAGE_CHARACTERS:
        return ToolOutput(rest)
    shown, whole_lines, _ = rest[: PAGE_CHARACTERS + 1].rpartition("\n")
    last = start_line + shown.count("\n")
    note = f"Lines {start_line} to {last} of {total}."
    if not whole_lines:
        shown, note = rest[:PAGE_CHARACTERS], f"Line {last} of {total} is cut short."
    if last < total:
        note += f" Continue with start_line={last + 1}."
    return ToolOutput(f"{shown}\n[{note}]", truncated=True)
