"""What a reader is given, and what it returns."""

import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from functools import cached_property
from itertools import groupby
from pathlib import PurePosixPath

from core.base.errors import CorvidError
from core.files import caps
from core.files.passage import Passage, check_length, plain
from core.text.decoding import decode_text
from core.types.tables import Table

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 200_000_000

ENCRYPTED = "it is encrypted. Save a copy without the password"
DAMAGED = "it is damaged, or not what its name says"
UNSUPPORTED = "its format is unsupported. Save it as PDF, or as an Office or text file"

_NAMED_IN_WARNING = 8
# Google Docs and "save page" write pictures into the file, as megabytes of letters.
_EMBEDDED_FILE = re.compile(r";base64,[A-Za-z0-9+/=]{100,}")

Cell = str | int | float | bool | date | time | timedelta


class NoText(CorvidError):
    """A sound file with nothing to read in it."""


@dataclass
class Budget:
    """What a file shares with the files inside it."""

    ocr_pages: int | None = 0  # how many OCR may read
    scanned_pages: int = 0  # so far
    unpacked_bytes: int = 0  # so far

    def take_page(self) -> bool:
        if self.scanned_pages == self.ocr_pages:
            return False
        caps.report_scanned(self.scanned_pages)
        self.scanned_pages += 1
        return True


@dataclass
class File:
    name: str
    data: bytes
    media_type: str = ""  # as a header gives it, with any charset
    url: str = ""
    budget: Budget = field(default_factory=Budget)
    depth: int = 0  # how many archives or emails it is inside
    wants_tables: bool = False

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def is_type(self, *words: str) -> bool:
        return any(word in self.media_type.lower() for word in words)

    @cached_property
    def text(self) -> str:
        charset = re.search(r"""charset\s*=\s*["']?([\w-]+)""", self.media_type, re.IGNORECASE)
        try:
            return decode_text(self.data, charset[1] if charset else None)
        except CorvidError as error:
            raise CorvidError(UNSUPPORTED) from error

    @property
    def bytewise(self) -> bytes:
        """For a parser of bytes: text that an editor saved as UTF-16 or UTF-32 is made UTF-8."""
        return self.text.encode() if b"\0" in self.data[:8] else self.data

    @property
    def markup(self) -> str:
        text = _EMBEDDED_FILE.sub("…", self.text)
        check_length(len(text))
        return plain(text)

    @cached_property
    def archive(self) -> zipfile.ZipFile:
        archive = zipfile.ZipFile(io.BytesIO(self.data))
        # zipfile never unpacks more than the size that an entry states.
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES // 1_000_000
            raise CorvidError(f"it is too large: it unpacks to over {limit} MB")
        return archive

    def inner(self, name: str, data: bytes, media_type: str = "") -> "File":
        return File(name, data, media_type, "", self.budget, self.depth + 1, self.wants_tables)


@dataclass
class Reading:
    passages: list[Passage] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # each names a part, and in brackets the cause
    scans_left: int = 0  # pages that were past the budget for OCR
    readers: set[str] = field(default_factory=set)  # each with its version
    tables: list[Table] = field(default_factory=list)  # if they were wanted
    is_sheet: bool = False  # its tables hold all that it says

    @property
    def reader(self) -> str:
        return ", ".join(sorted(self.readers))

    def warning(self, name: str) -> str:
        """A sentence for the person and for the model. Empty if everything was read."""
        return unread_warning(name, self.unread)

    def include(self, name: str, inner: "Reading") -> None:
        """Add a file from inside this one. Its page numbers are not this one's pages."""
        for passage in inner.passages:
            where = f"{name}, page {passage.page}" if passage.page else name
            heading = " › ".join(filter(None, (where, passage.heading)))
            self.passages.append(replace(passage, page=None, heading=heading))
        self.unread += [f"{name}, {part}" for part in inner.unread]
        self.scans_left += inner.scans_left
        self.readers |= inner.readers
        self.tables += inner.tables


@dataclass(frozen=True)
class Sheet:
    name: str  # empty for a CSV file
    rows: list[list[Cell]]  # as saved: with any title, empty rows and totals
    separator: str = ""  # of a CSV file, whose cells are all text


def unread_warning(name: str, unread: list[str]) -> str:
    return f"Not read in {name}: {some_of(unread)}." if unread else ""


def some_of(parts: list[str], separator: str = "; ") -> str:
    more = len(parts) - _NAMED_IN_WARNING
    return separator.join(parts[:_NAMED_IN_WARNING]) + (f" and {more} more" if more > 0 else "")


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """Such as "page 2", or "pages 2, 5-9"."""
    ordered = sorted(numbers)
    groups = groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in groups]
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"{noun}{'s' * (len(ordered) > 1)} {', '.join(spans)}"
