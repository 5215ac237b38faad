"""Word's page headers and footers, and Word's and Excel's comments, which anydoc leaves out."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from core.files.formats.marks import attribute, with_marks
from core.files.passage import Passage, plain
from core.files.reading import File

_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page)?[\d\W]*(?:of)?[\d\W]*")


def margins(file: File) -> list[Passage]:
    if not file.data.startswith(b"PK"):
        return []
    repeated = [
        text
        for part in _parts(file, r"word/(?:header|footer)\d*")
        for paragraph in part.iter("{*}p")
        if len(text := _text(paragraph)) > 30 or not _PAGE_NUMBER.fullmatch(text)
    ]
    comments = [
        f"Comment by {attribute(comment, 'author') or 'someone'}: {text}"
        for part in _parts(file, "word/comments")
        for comment in part.iter("{*}comment")
        if (text := " ".join(map(_text, comment.iter("{*}p"))).strip())
    ]
    comments += [
        f"Comment on cell {comment.get('ref')}: {' '.join(''.join(comment.itertext()).split())}"
        for part in _parts(file, r"xl/(?:comments/)?comments?\d*")
        for comment in part.iter("{*}comment")
    ]
    sections = {"Page header and footer": list(dict.fromkeys(repeated)), "Comments": comments}
    return [
        Passage(plain("\n".join(lines)), heading=heading)
        for heading, lines in sections.items()
        if lines
    ]


def _parts(file: File, pattern: str) -> Iterator[Any]:
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    for name in file.archive.namelist():
        if re.fullmatch(rf"{pattern}\.xml", name) and (part := file.archive.read(name)):
            root = etree.fromstring(with_marks(name, part), parser)
            if root is not None:
                yield root


def _text(paragraph: Any) -> str:
    """Without that of any text box in it, whose paragraphs come in their own turn."""
    pieces = paragraph.iter("{*}t", "{*}tab", "{*}br")
    own = (piece for piece in pieces if next(piece.iterancestors("{*}p")) is paragraph)
    return " ".join("".join(piece.text or " " for piece in own).split())
