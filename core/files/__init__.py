"""The one file reader, for attachments and team documents alike."""

import re
from pathlib import PurePosixPath

from core.base.errors import CorvidError
from core.files.passage import Passage, as_text, check_length, plain
from core.files.table import read_table
from core.text.decoding import decode_text

__all__ = ["MAX_FILE_BYTES", "Passage", "UnreadableFile", "as_text", "check_size", "read_file"]

MAX_FILE_BYTES = 50_000_000

_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"
_UNSUPPORTED_STARTS = (b"{\\rtf", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"\x1f\x8b", b"RIFF")
_UNSUPPORTED = "its format is unsupported. Use PDF, DOCX, Markdown, HTML or text"
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
_CHARSET = re.compile(r"""(?:charset\s*=|encoding\s*=|coding:)\s*["']?([\w-]+)""", re.IGNORECASE)
_HTML_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)
# Google Docs and "save page" write pictures into the file, as megabytes of letters.
_EMBEDDED_FILE = re.compile(r";base64,[A-Za-z0-9+/=]{100,}")


class UnreadableFile(CorvidError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"Can't read {name}: {cause}.")


def read_file(name: str, data: bytes, media_type: str | None = None) -> list[Passage]:
    """Read PDF, DOCX, Markdown, HTML, CSV, text or code. Blocks; safe in several threads."""
    check_size(name, len(data))
    try:
        passages = _read(PurePosixPath(name).suffix.lower(), data, (media_type or "").lower())
        check_length(sum(len(passage.text) for passage in passages))
    except CorvidError as error:
        raise UnreadableFile(name, str(error)) from error
    if not passages:
        raise UnreadableFile(name, "it is empty, or has no text")
    return passages


def check_size(name: str, size_bytes: int) -> None:
    """Refuse a file before it is loaded or downloaded."""
    if size_bytes > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 1_000_000
        raise UnreadableFile(name, f"it is too large: the limit is {limit} MB")


def _read(suffix: str, data: bytes, media_type: str) -> list[Passage]:
    """Content outranks the name, which is often wrong."""
    if not data:
        return []
    if data.startswith(_OFFICE_CONTAINER):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise CorvidError("it is encrypted. Save a copy without the password")
        raise CorvidError("the old Office format is unsupported. Save it as DOCX or PDF")
    if data.startswith(_UNSUPPORTED_STARTS):
        raise CorvidError(_UNSUPPORTED)
    zipped, is_pdf = data.startswith(b"PK\x03\x04"), data.startswith(b"%PDF-")
    if not is_pdf and (zipped or (suffix == ".docx" and "html" not in media_type)):
        from core.files.word import read_docx

        return read_docx(data)
    if is_pdf or (suffix == ".pdf" and "html" not in media_type):
        from core.files.pdf import read_pdf

        return read_pdf(data)
    return _read_text(suffix, data, media_type)


def _read_text(suffix: str, data: bytes, media_type: str) -> list[Passage]:
    declared = _CHARSET.search(f"{media_type} {data[:2048].decode('latin-1')}")
    try:
        text = decode_text(data, declared[1] if declared else None)
    except CorvidError as error:
        raise CorvidError(_UNSUPPORTED) from error
    is_html = suffix in _HTML_SUFFIXES or "html" in media_type or _HTML_START.match(text)
    is_markdown = suffix in _MARKDOWN_SUFFIXES or "markdown" in media_type
    if is_html or is_markdown:
        text = _EMBEDDED_FILE.sub("…", text)
    check_length(len(text))
    text = plain(text)
    if is_html:
        from core.files.html import read_html

        return read_html(text)
    if is_markdown:
        from core.files.markdown import read_markdown

        return read_markdown(text)
    if suffix in (".csv", ".tsv") and (table := read_table(text)):
        return table
    return [Passage(text.strip("\n").rstrip())] if text.strip() else []
