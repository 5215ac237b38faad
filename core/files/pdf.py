"""PDF files, a passage a page."""

import re
import threading
import unicodedata
from contextlib import closing
from itertools import pairwise

import pypdfium2 as pdfium

from core.base.errors import CorvidError
from core.files.passage import Passage, plain

MAX_PAGES = 5_000
# A scanner's stamp or a page number is text too, but leaves nothing to search.
_STAMP_CHARACTERS = 40
_LIGATURES = re.compile("[\ufb00-\ufb06]")
_DOT_LEADER = re.compile(r"(?: ?\.){5,}")
_LIST_ITEM = re.compile(r"\W |\w{1,2}[.)] ")
_FULL_LINE_CHARACTERS = 50
_PASSWORD_ERRORS = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)

# PDFium is not thread-safe, even across documents. The lock is held a page at a time, so a
# long book doesn't hold up someone's attachment.
_pdfium_lock = threading.Lock()


def read_pdf(data: bytes) -> list[Passage]:
    try:
        pages = _read_pages(data)
    except pdfium.PdfiumError as error:
        if error.err_code in _PASSWORD_ERRORS:
            raise CorvidError("it is encrypted. Save a copy without the password") from error
        raise CorvidError("it is damaged, or not a PDF") from error
    if any(scanned for _, scanned in pages) and all(
        len(text) < _STAMP_CHARACTERS for text, _ in pages
    ):
        raise CorvidError("it is scanned: its pages are pictures with no text. Run OCR on it first")
    return [Passage(text, page=number) for number, (text, _) in enumerate(pages, 1) if text]


def _read_pages(data: bytes) -> list[tuple[str, bool]]:
    with _pdfium_lock:
        document = pdfium.PdfDocument(data)
        count = len(document)
    try:
        if count > MAX_PAGES:
            raise CorvidError(f"it is too large: {count:,} pages, and the limit is {MAX_PAGES:,}")
        return [_read_page(document, index) for index in range(count)]
    finally:
        with _pdfium_lock:
            document.close()


def _read_page(document: pdfium.PdfDocument, index: int) -> tuple[str, bool]:
    """The page's text, and whether it looks like a scan."""
    with _pdfium_lock, closing(document[index]) as page, closing(page.get_textpage()) as layer:
        text = plain(layer.get_text_range()).strip()
        pictures = page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE])
        scanned = len(text) < _STAMP_CHARACTERS and bool(list(pictures))
    text = _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return _unwrapped(_DOT_LEADER.sub(" …", text)), scanned


def _unwrapped(text: str) -> str:
    """Join the lines of a sentence, or chunks would be cut at the margin. Rows stay apart."""
    lines = text.split("\n")
    pieces = [lines[0]]
    for above, line in pairwise(lines):
        is_open = len(above) >= _FULL_LINE_CHARACTERS and above[-1] not in ".:!?"
        mid_sentence = line[:1].islower() or above.rpartition(" ")[2][:1].islower()
        joins = is_open and mid_sentence and line and not _LIST_ITEM.match(line)
        pieces.append(f" {line}" if joins else f"\n{line}")
    return "".join(pieces)
