"""Changing a `.env` file, and leaving the rest of it as its owner wrote it."""

import io
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from core.base.errors import CorvidError
from core.text.decoding import decode_text

_PLAIN = re.compile(r"[\w.,:/@+=-]*", re.ASCII)


def update_env_file(path: Path, values: Mapping[str, str]) -> None:
    """Set these variables. Only its owner can read the file, even while it is being written."""
    path = path.resolve()  # a link stays a link
    try:
        text = decode_text(path.read_bytes()) if path.exists() else ""
        _replace_file(path, _with_values(text, values))
    except OSError as error:
        raise CorvidError(f"Cannot write {path}: {error.strerror}.") from None


def _with_values(text: str, values: Mapping[str, str]) -> str:
    kept, unwritten = "", dict(values)
    for binding in parse_stream(io.StringIO(text)):
        original = binding.original.string
        if binding.key and binding.key in values:
            before = re.match(r"\s*(export\s+)?", original)
            kept += (before[0] if before else "") + _line(binding.key, values[binding.key])
            unwritten.pop(binding.key, None)
        else:
            kept += original
    if kept and not kept.endswith("\n"):
        kept += "\n"
    return kept + "".join(_line(name, value) for name, value in unwritten.items())


def _line(name: str, value: str) -> str:
    # `docker run --env-file` keeps quotes, so they are used only where needed.
    if not _PLAIN.fullmatch(value):
        value = "'" + re.sub(r"([\\'])", r"\\\1", value) + "'"
    return f"{name}={value}\n"


def _replace_file(path: Path, text: str) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
