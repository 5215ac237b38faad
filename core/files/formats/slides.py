"""PPTX and ODP, a passage a slide, with the speaker's notes."""

import re
from collections import Counter
from typing import Any

import anydoc
from lxml import etree

from core.files.formats.blocks import Writer, parsed
from core.files.formats.marks import edited, rewritten, with_marks
from core.files.formats.office import CAPTION_CHARACTERS, scanned
from core.files.ocr import Scanner
from core.files.passage import Passage, plain
from core.files.reading import File, Reading

_LOGO_USES = 3
# anydoc runs the slides together, so each is given a first shape that says this.
_MARK = "\ue000slide\ue000"
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"


def read(file: File) -> Reading:
    document = parsed(rewritten(file, _with_slide_marks))
    slides = [_slide(document, blocks) for blocks in _by_slide(document)]
    uses = Counter(picture for _, _, pictures in slides for picture in pictures)
    for _, _, pictures in slides:
        pictures[:] = [picture for picture in pictures if uses[picture] < _LOGO_USES]
    pictured = [
        number
        for number, (_, text, pictures) in enumerate(slides, 1)
        if pictures and len(text) < CAPTION_CHARACTERS
    ]
    scanner, reading = Scanner(file.budget), Reading()
    for number, (title, text, pictures) in enumerate(slides, 1):
        if number in pictured and scanner.may_read(number):
            text = f"{text}\n\n{scanned(pictures, number, scanner)}".strip()
        elif pictures and number not in pictured:
            scanner.note(number, "only the pictures beside the text")
        if text or title:
            heading = f"Slide {number}: {title}" if title else f"Slide {number}"
            reading.passages.append(Passage(text or title, heading=heading))
    if (missing := _slide_count(file) - len(slides)) > 0:
        reading.unread.append(f"{missing} of its slides (damaged, so later numbers may be low)")
    return scanner.account(reading, "slide")


def _by_slide(document: anydoc.Document) -> list[list[anydoc.Block]]:
    slides: list[list[anydoc.Block]] = []
    writer = Writer(document)
    for block in document.blocks:
        if block.kind != "table" and _MARK in writer.text([block]):
            slides.append([])
        elif slides:
            slides[-1].append(block)
    return slides


def _slide(document: anydoc.Document, blocks: list[anydoc.Block]) -> tuple[str, str, list[bytes]]:
    """Its title, text and pictures."""
    writer, title = Writer(document), ""
    texts = []
    for block in blocks:
        text = writer.text([block])
        if block.kind == "heading" and not title and len(text) <= 120:
            title = " ".join(text.split())
        elif text:
            texts.append(f"Notes: {text}" if block.kind == "block_quote" else text)
    return plain(title), plain("\n\n".join(texts)), writer.pictures


def _slide_count(file: File) -> int:
    if "content.xml" in (names := file.archive.namelist()):
        return len(re.findall(rb"<\w+:page[ >]", file.archive.read("content.xml")))
    listing = file.archive.read(name) if (name := "ppt/presentation.xml") in names else b""
    return len(re.findall(rb"<[\w:]*sldId [^>]*:id=", listing))


def _with_slide_marks(name: str, part: bytes) -> bytes:
    part = with_marks(name, part)
    if name == "content.xml":
        return edited(part, _mark_pages)
    is_slide = name.endswith(".xml") and re.search(rb"<(?:\w+:)?sld[\s>]", part[:2000])
    return edited(part, _mark_slide) if is_slide else part


def _mark_slide(root: Any) -> None:
    own = root.tag.removesuffix("sld")
    for shapes in root.iterfind("{*}cSld/{*}spTree"):
        _prepend(shapes, f"{own}sp", f"{own}txBody", *(_DRAWING + tag for tag in "prt"))


def _mark_pages(root: Any) -> None:
    draw = _ODF % "drawing"
    for page in root.iter(f"{draw}page"):
        frame = _prepend(page, f"{draw}frame", f"{draw}text-box", _ODF % "text" + "p")
        frame.set(_ODF % "presentation" + "class", "title")  # Titles are put first.


def _prepend(parent: Any, *tags: str) -> Any:
    """Nested elements with the mark inside, as the first child."""
    outer = inner = etree.Element(tags[0])
    for tag in tags[1:]:
        inner = etree.SubElement(inner, tag)
    inner.text = _MARK
    parent.insert(0, outer)
    return outer
