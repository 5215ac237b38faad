"""PDF files, a passage a page."""

import re
import unicodedata
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium

from core.base.errors import CorvidError
from core.files import caps
from core.files.formats.pdf_text import PageText, filled_in
from core.files.layout import page_text
from core.files.layout.hyphens import with_whole_words
from core.files.ocr import MAX_SIDE_PIXELS, Scanner
from core.files.passage import Passage, plain
from core.files.reading import DAMAGED, ENCRYPTED, File, Reading, numbered

MAX_PAGES = 5_000

_SECONDS_PER_PAGE = 0.1
_DOTS_PER_POINT = 200 / 72
# A scan may carry a stamp, a header or a signature's record as real text.
_STAMP_CHARACTERS = 400
_CAPTION_CHARACTERS = 1_500
_OUTLINED_LETTERS = 100  # paths on a page without text
_GARBLED = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_LIGATURES = re.compile("[\ufb00-\ufb06]")
_DOT_LEADER = re.compile(r"(?: ?\.){5,}")
_BULLETS = str.maketrans("\uf0b7\uf0a7\uf0d8\uf0fc\uf0fb", "•••✓✗")  # of Symbol and Wingdings
_PASSWORD_ERRORS = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def read(file: File) -> Reading:
    texts: dict[int, str] = {}
    scans, broken = [], []
    with closing(_opened(file.data)) as document:
        for number in range(1, len(document) + 1):
            caps.allow(_SECONDS_PER_PAGE)
            try:
                texts[number], is_scan = _read_page(document, number)
                scans += [number] * is_scan
            except pdfium.PdfiumError:
                broken.append(number)
        scanner = Scanner(file.budget)
        for number in filter(scanner.may_read, scans):
            texts[number] = _with_scanned_text(document, number, texts[number], scanner)
    pages = zip(texts, with_whole_words(list(texts.values())), strict=True)
    passages = [Passage(text, page=number) for number, raw in pages if (text := _tidied(raw))]
    unread = [f"{numbered('page', broken)} (damaged)"] if broken else []
    return scanner.account(Reading(passages, unread), "page")


def _opened(data: bytes) -> Any:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        raise CorvidError(ENCRYPTED if error.err_code in _PASSWORD_ERRORS else DAMAGED) from error
    if (count := len(document)) > MAX_PAGES:
        raise CorvidError(f"it is too large: {count:,} pages, and the limit is {MAX_PAGES:,}")
    document.init_forms()
    return document


def _read_page(document: Any, number: int) -> tuple[str, bool]:
    """The page's text, and whether it needs OCR."""
    with closing(document[number - 1]) as page, closing(page.get_textpage()) as layer:
        words = PageText(layer)
        if len(_GARBLED.findall(words.text)) > max(20, len(words.text) / 3):
            return "", True  # Its font does not say which letters it draws.
        boxes = [*words.boxes(), *filled_in(page, document.formenv, words)]
        return f"{page_text(boxes)}\n\n{words.sideways}", _is_scan(page, len(words.text.strip()))


def _is_scan(page: Any, characters: int) -> bool:
    if characters > _CAPTION_CHARACTERS:
        return False
    objects = list(page.get_objects())
    pictures = [one for one in objects if one.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE]
    if not characters:
        return bool(pictures) or len(objects) > _OUTLINED_LETTERS
    share: float = sum(map(_area, pictures)) / (page.get_width() * page.get_height())
    if characters <= _STAMP_CHARACTERS:
        return share > 0.2
    return 0.3 < share < 0.9  # A picture that fills a page of text is its background.


def _area(picture: Any) -> float:
    """On the page, whatever forms it is nested in."""
    area = 1.0
    while picture is not None:
        matrix = picture.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        picture = picture.container
    return area


def _with_scanned_text(document: Any, number: int, text: str, scanner: Scanner) -> str:
    with closing(document[number - 1]) as page:
        scale = min(_DOTS_PER_POINT, MAX_SIDE_PIXELS / max(page.get_size()))
        picture = page.render(scale=scale).to_pil()
    # OCR sees the real text too, whose own letters are surer.
    known = _letters(text)
    boxes = scanner.read(number, picture, has_text=bool(known))
    scanned = page_text([box for box in boxes if not _is_among(box.text, known)])
    return f"{text.strip()}\n\n{scanned}"


def _is_among(line: str, known: str) -> bool:
    letters = _letters(line)
    return len(letters) > 8 and letters in known


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text).casefold()


def _tidied(text: str) -> str:
    # PDFium gives a character beyond the basic plane as its two UTF-16 halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return plain(_DOT_LEADER.sub(" …", text.translate(_BULLETS))).strip()
