"""JSON Lines, read as people really save it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from core.base.errors import CorvidError
from core.text.decoding import decode_untidied

Row = TypeVar("Row", bound=BaseModel)

MAX_FILE_BYTES = 256 * 1024 * 1024


def read_jsonl(path: Path, shape: type[Row]) -> list[Row]:
    """Every row of a file, or an error that names the first bad line."""
    lines = _read_lines(path)
    if "".join(lines[:20]).lstrip("\ufeff \t").startswith("["):
        raise CorvidError(f"{path} is a JSON array. Write one object a line: jq -c '.[]' does it.")
    return list(parse_jsonl(lines, shape, str(path)))


def parse_jsonl(lines: Iterable[str], shape: type[Row], source: str) -> Iterator[Row]:
    """Rows as their lines arrive. Blank lines are skipped, and `source` is named in errors."""
    for number, line in enumerate(lines, start=1):
        # Joined files have a byte order mark in the middle, and DOS ends a file with Ctrl-Z.
        if text := line.strip().strip("\ufeff\x1a").strip():
            yield parse_row(text, shape, f"{source}, line {number}")


def parse_row(line: str, shape: type[Row], where: str) -> Row:
    """One line as a `shape`, or an error that begins with `where`."""
    try:
        value = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        raise CorvidError(f"{where}: not JSON ({error.msg}, column {error.colno}).") from error
    except (RecursionError, ValueError) as error:
        raise CorvidError(f"{where}: the JSON is too deep or has too long a number.") from error
    if not isinstance(value, dict):
        raise CorvidError(f"{where}: expected one JSON object a line.")
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"])) or "the object"
        raise CorvidError(f"{where}: {field}: {problem['msg']}.") from error


def _read_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise CorvidError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise CorvidError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MB. Split it.")
    try:
        text = decode_untidied(data)
    except CorvidError as error:
        raise CorvidError(f"Cannot read {path}: {error}.") from error
    # Not splitlines(): a JSON string may hold U+2028 and its kin unescaped.
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
