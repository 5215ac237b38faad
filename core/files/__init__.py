"""The one way to read a file, for the library, attachments, chat and the web alike."""

from collections.abc import Callable
from dataclasses import replace
from threading import Event
from typing import TypeVar

from core.base.errors import CorvidError
from core.files import registry
from core.files.isolation import BACKGROUND_OCR, OCR, TEXT, ScanProgress
from core.files.passage import Passage, as_text
from core.files.reading import MAX_FILE_BYTES, Budget, File, NoText, Reading

__all__ = [
    "MAX_FILE_BYTES", "EmptyFile", "Passage", "Reading", "ScanProgress", "UnreadableFile",
    "as_text", "check_size", "read_capped", "read_file",
]  # fmt: skip

Result = TypeVar("Result")

# About as many scanned pages as someone will wait for in a conversation.
OCR_PAGES = 10


class UnreadableFile(CorvidError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"Can't read {name}: {cause}.")
        self.cause = cause


class EmptyFile(UnreadableFile):
    """Nothing is wrong with it, but it has no text."""


def read_file(
    name: str,
    data: bytes,
    media_type: str | None = None,
    *,
    url: str = "",
    ocr_pages: int | None = OCR_PAGES,
    progress: ScanProgress | None = None,
    stop: Event | None = None,
    tables: bool = False,
) -> Reading:
    """Read a file of any known format. Blocks, and is safe in several threads.

    Scans past `ocr_pages` are named in `unread`. With None all are read, at a low priority.
    Relative links are resolved against `url`. Setting `stop` ends the reading. With `tables`,
    sheets also come as typed tables, with every row.
    """
    file = File(name, data, media_type or "", url, wants_tables=tables)
    reading = read_capped(registry.read, file, stop=stop)
    if not reading.scans_left or ocr_pages == 0:
        return reading
    return read_capped(registry.read, replace(file, budget=Budget(ocr_pages)), progress, stop)


def read_capped(
    reader: Callable[[File], Result],
    file: File,
    progress: ScanProgress | None = None,
    stop: Event | None = None,
) -> Result:
    """Call a module-level function in a worker process, under caps on time and memory."""
    check_size(file.name, len(file.data))
    pool = {0: TEXT, None: BACKGROUND_OCR}.get(file.budget.ocr_pages, OCR)
    try:
        return pool.run(reader, file, progress, stop)
    except NoText as error:
        raise EmptyFile(file.name, str(error)) from error
    except CorvidError as error:
        raise UnreadableFile(file.name, str(error)) from error


def check_size(name: str, size_bytes: int) -> None:
    """Refuse a file before it is loaded or downloaded."""
    if size_bytes > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 1_000_000
        raise UnreadableFile(name, f"it is too large: the limit is {limit} MB")
