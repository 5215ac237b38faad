"""Files that go with an answer. They wait in the database, so that a crash loses none."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from sqlmodel import Session

from core.base.errors import CorvidError
from core.settings.redaction import Redactor
from core.store import derivations, returned_files
from core.text.cells import never_a_formula
from core.types.events import SentFile
from core.types.outlet import File

MAX_FILES = 10
MAX_FILE_BYTES = 20_000_000

_NAME_BYTES = 150
_SIGNED_NUMBER = re.compile(r"[-+]\d[\d.,]*(?:[eE][-+]?\d+)?%?")


def file_name(wanted: str) -> str:
    """One that is safe to save under: with no folder, and neither hidden nor disguised."""
    last = re.split(r"[/\\]", wanted.strip())[-1]
    kept = (one if unicodedata.category(one)[0] in "LMN" or one in ".-_ " else "" for one in last)
    path = PurePosixPath("_".join("".join(kept).split()).strip(".-") or "file.txt")
    return path.stem.encode()[:_NAME_BYTES].decode(errors="ignore") + path.suffix[:20]


def listed(file: File) -> SentFile:
    return SentFile(name=file.name, media_type=file.media_type, size_bytes=len(file.data))


def without_secrets(file: File, redact: Redactor) -> File:
    with suppress(UnicodeDecodeError):
        return File(redact(file.name), redact(file.data.decode()).encode())
    return File(redact(file.name), file.data)


def without_formulas(file: File) -> File:
    """A CSV file with an apostrophe before each cell that a spreadsheet would run."""
    if not file.name.lower().endswith((".csv", ".tsv")):
        return file
    text = file.data.decode(errors="surrogateescape")
    mark, text = "\ufeff" * text.startswith("\ufeff"), text.removeprefix("\ufeff")
    separator = max(",\t;", key=text.partition("\n")[0].count)
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    except csv.Error as error:
        raise CorvidError(f"{file.name} is not well-formed CSV: {error}.") from None
    safe = [[c if _SIGNED_NUMBER.fullmatch(c) else never_a_formula(c) for c in row] for row in rows]
    if safe == rows:
        return file
    csv.writer(out := io.StringIO(), delimiter=separator, quoting=csv.QUOTE_ALL).writerows(safe)
    return File(file.name, (mark + out.getvalue()).encode(errors="surrogateescape"))


def keep(session: Session, turn_id: str, file: File, sources: Collection[str]) -> None:
    if not file.data:
        raise CorvidError(f"{file.name} is empty.")
    if len(file.data) > MAX_FILE_BYTES:
        raise CorvidError(f"{file.name} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    if not derivations.link(session, f"turn:{turn_id}", sources):
        raise CorvidError("What this file is made from has just been erased.")
    if len(returned_files.sizes(session, turn_id).keys() - {file.name}) >= MAX_FILES:
        raise CorvidError(f"An answer can have at most {MAX_FILES} files.")
    returned_files.put(session, turn_id, file)
