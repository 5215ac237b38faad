"""The formats, and which of them a file is in.

A format is a module of `formats/` with `read(file) -> Reading`, and a row of `FORMATS`. One that
holds cells also has `sheets(file) -> list[Sheet]`.
"""

import gc
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from core.base.errors import CorvidError
from core.files import caps
from core.files.passage import check_length
from core.files.reading import DAMAGED, File, NoText, Reading, some_of

MAX_DEPTH = 3

_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}|....ftypavif", re.S
)
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-")
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")
_MAIL_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:[\w-]+:.*\n(?:[ \t].*\n)*){2,}")
_MIME = re.compile(rb"(?im)^(?:mime-version|message-id):|^content-type: *multipart/")
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(?:!doctype html|html)", re.IGNORECASE)
# Under these names, text is an error page or a failed download, and must not replace a good copy.
_NEVER_TEXT = {".pdf", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub", ".zip"}


@dataclass(frozen=True)
class Format:
    name: str  # of its module
    version: int  # raise it when files read differently, and the library reads them again
    suffixes: str  # a folder's or an archive's files are tried only if they end in one
    has_signature: Callable[[File], object] = lambda _: False
    media_types: tuple[str, ...] = ()  # for text, which has no signature

    @property
    def reader(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def module(self) -> ModuleType:
        return import_module(f"core.files.formats.{self.name}")

    def is_named_by(self, file: File) -> bool:
        is_text = bool(self.media_types)
        return is_text and (file.suffix in self.suffixes.split() or file.is_type(*self.media_types))


def _office_kind(file: File) -> str | None:
    if not file.data.startswith((_ZIP, _OLE)):
        return None
    import anydoc

    return anydoc.format_from_bytes(file.data)


def _is_pdf(file: File) -> bool:
    """Some programs write a few lines of their own before the signature."""
    return bool(_PDF.match(file.data) or (file.suffix == ".pdf" and b"%PDF-" in file.data[:1024]))


def _is_workbook(file: File) -> bool:
    return _office_kind(file) in ("xlsx", "ods")


def _is_office(file: File) -> bool:
    return bool(_office_kind(file) or file.data.startswith(_OLE) or _RTF.match(file.data))


def _is_mail(file: File) -> bool:
    headers = _MAIL_HEADERS.match(
        file.bytewise[:100_000].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    )
    return bool(headers and (_MIME.search(headers[0]) or file.suffix == ".eml"))


def _is_html(file: File) -> bool:
    # Some systems export a bare HTML table, and call it a spreadsheet.
    return bool(_HTML.match(file.text) or (file.suffix == ".xls" and "<table" in file.text.lower()))


def _is_tabbed(file: File) -> bool:
    """As Excel saves "Unicode text"."""
    lines = file.text[:50_000].split("\n")[:-1] if file.suffix in (".txt", ".xls") else []
    tabs = {line.count("\t") for line in lines if line}
    return len(lines) > 2 and len(tabs) == 1 and "\t" in lines[0].strip()


PICTURES = Format(
    "picture", 1, ".png .jpg .jpeg .gif .webp .tif .tiff .bmp", lambda f: _PICTURE.match(f.data)
)
# The first whose signature fits reads the file. Text with none goes by its name or media type.
FORMATS = (
    Format("pdf", 2, ".pdf", _is_pdf),
    PICTURES,
    Format("workbook", 1, ".xlsx .xlsm .xlsb .xls .ods", _is_workbook),
    Format("slides", 1, ".pptx .ppsx .ppt .odp", lambda f: _office_kind(f) in ("pptx", "odp")),
    Format("office", 2, ".docx .docm .doc .odt .rtf .epub .pages .key .numbers .msg", _is_office),
    Format("archive", 1, ".zip", lambda file: file.data.startswith(_ZIP)),
    Format("mail", 1, ".eml .mht .mhtml", _is_mail),
    Format("html", 2, ".html .htm .xhtml", _is_html, ("html",)),
    Format("markdown", 2, ".md .markdown .mdx", media_types=("markdown",)),
    Format("table", 2, ".csv .tsv .psv", _is_tabbed, ("csv", "tab-separated")),
    Format("text", 2, ".txt .text .rst .adoc", media_types=("text/",)),
)  # fmt: skip
_SUFFIXES = tuple(suffix for one in FORMATS for suffix in one.suffixes.split())
_PLAIN_NAMES = {"readme", "faq", "changelog", "license"}
_CLUTTER = (".", "~$", "__MACOSX", "node_modules")


def is_document(name: str) -> bool:
    """Whether a file in a folder or an archive is worth trying. Code and keys are not."""
    return name.lower().endswith(_SUFFIXES) or name.lower() in _PLAIN_NAMES


def is_picture(name: str) -> bool:
    return name.lower().endswith(tuple(PICTURES.suffixes.split()))


def is_clutter(name: str) -> bool:
    """Hidden files and folders, and editors' lock files."""
    return name.startswith(_CLUTTER)


def is_current(reader: str) -> bool:
    """Whether today's readers would read a file as the ones that `Reading.reader` named did."""
    return not reader or set(reader.split(", ")) <= {one.reader for one in FORMATS}


def read(file: File) -> Reading:
    if not file.data:
        raise NoText("it is empty")
    found = _format_of(file)
    reading: Reading = found.module.read(file)
    reading.readers.add(found.reader)
    if file.wants_tables and hasattr(found.module, "sheets"):
        _add_tables(reading, file, found.module)
    check_length(sum(len(passage.text) for passage in reading.passages))
    if not (reading.passages or reading.scans_left):
        raise NoText(
            f"it has no text that can be read: {some_of(reading.unread)}"
            if reading.unread
            else "it is empty, or has no text"
        )
    return reading


def read_into(reading: Reading, inner: File) -> None:
    """Add an archive's member or an email's attachment, or else name it with the cause."""
    try:
        if inner.depth > MAX_DEPTH:
            raise CorvidError(f"it is packed more than {MAX_DEPTH} levels deep")
        reading.include(inner.name, read(inner))
    except CorvidError as error:
        reading.unread.append(f"{inner.name} ({error})")
    except Exception:  # Parsers fail in many ways, and the other files are still worth reading.
        reading.unread.append(f"{inner.name} ({DAMAGED})")
    check_length(sum(len(passage.text) for passage in reading.passages))


def _add_tables(reading: Reading, file: File, module: ModuleType) -> None:
    from core.files.tables import tables_of

    caps.allow_for(len(file.data))
    gc.disable()  # It would walk the millions of cells again and again, and free none.
    try:
        reading.tables = tables_of(file.name, module.sheets(file))
        reading.is_sheet = bool(reading.tables)
    except CorvidError as error:
        reading.unread.append(f"its cells as a table to compute on ({error})")
    except (ValueError, LookupError):  # Its text is still worth having.
        reading.unread.append("its cells as a table to compute on (its layout is too unusual)")
    finally:
        gc.enable()


def _format_of(file: File) -> Format:
    if file.suffix in _NEVER_TEXT and not file.is_type("html"):
        binary = (one for one in FORMATS if not one.media_types and one.has_signature(file))
        if found := next(binary, None):
            return found
        raise CorvidError(DAMAGED)
    signed = next((one for one in FORMATS if one.has_signature(file)), None)
    return signed or next((one for one in FORMATS if one.is_named_by(file)), FORMATS[-1])
