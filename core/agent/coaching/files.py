"""Finding the file that a question is about, since a small model makes paths up."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath
from stat import S_ISDIR
from typing import Any

from core.agent.turn import Turn
from core.base.errors import CorvidError
from core.tools.workspace.files import walk
from core.tools.workspace.folder import Folder
from core.tools.workspace.location import folder_for

_IDENTIFIER = re.compile(r"`(\w{3,})|\b([A-Za-z]\w*_\w+|[A-Za-z]?[a-z]+[A-Z]\w+|\w{3,}(?=\(\)))")
_DECLARES = r"\b(?:def|fn|class|struct|enum|trait|func|function|const|static|let|var|type)\s+"
# A question about code can look like any of these to the router.
_RELATED_TOOLS = ("read_file", "list_files", "run_shell", "search_docs")
_MOST_FILES = 500
_LARGEST_BYTES = 200_000
_LINES_BEFORE = 3


async def call_for(turn: Turn) -> tuple[str, dict[str, Any]] | None:
    """A call that reads the file which the question names, or which defines a name in it."""
    route, usable = turn.route, turn.tools
    likeliest = route.tools[0] if route.tools else None
    if "read_file" not in usable or (likeliest not in (None, *_RELATED_TOOLS) and route.sure):
        return None
    with suppress(CorvidError):
        folder = await asyncio.to_thread(folder_for, turn.tool_context())
        if arguments := await asyncio.to_thread(_file_to_read, folder, turn.question):
            return "read_file", arguments
        if likeliest == "list_files" and likeliest in usable:
            return likeliest, await asyncio.to_thread(_folder_to_list, folder, turn.question)
    return None


def _file_to_read(folder: Folder, question: str) -> dict[str, Any] | None:
    words = _path_words(question)
    names = ["".join(groups) for groups in _IDENTIFIER.findall(question)]
    if not names and not any("." in word or "/" in word for word in words):
        return None
    paths = [path for path, size in _entries(folder) if size is not None and size < _LARGEST_BYTES]
    named = [p for p in paths if p in words] or [p for p in paths if PurePosixPath(p).name in words]
    defining = [rf"{_DECLARES}{name}\b|^\s*{name}\s*[:=]" for name in names]
    for pattern in (*defining, *(rf"\b{name}\b" for name in names)):
        for path in named or paths:
            with suppress(CorvidError):
                text = folder.read(path).decode(errors="replace")
                if found := re.search(pattern, text, re.MULTILINE):
                    line = text.count("\n", 0, found.end()) + 1
                    return {"path": path, "start_line": max(1, line - _LINES_BEFORE)}
    return {"path": named[0]} if named else None


def _folder_to_list(folder: Folder, question: str) -> dict[str, Any]:
    words = _path_words(question)
    named = (path for path, size in _entries(folder) if size is None and path in words)
    return {"path": next(named, ".")}


def _path_words(question: str) -> set[str]:
    return {word.rstrip("./").removeprefix("./") for word in re.findall(r"[\w./-]+", question)}


def _entries(folder: Folder) -> Iterator[tuple[str, int | None]]:
    """Each path with its size, which is None for a folder."""
    for path, status in islice(walk(folder, ".", recursive=True), _MOST_FILES):
        yield path, None if S_ISDIR(status.st_mode) else status.st_size
