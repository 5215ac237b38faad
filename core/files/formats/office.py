"""Text documents (DOCX, DOC, ODT, RTF, EPUB), a passage a section."""

from collections.abc import Sequence

from core.base.errors import CorvidError
from core.files.formats.blocks import Writer, parsed
from core.files.formats.margins import margins
from core.files.formats.marks import rewritten, rtf_with_marks, with_marks
from core.files.ocr import Scanner
from core.files.passage import Passage
from core.files.reading import File, Reading

# With less text than this to a picture, the pictures are the content: pasted scans, say.
CAPTION_CHARACTERS = 150


def read(file: File) -> Reading:
    writer = Writer(parsed(_marked(file)))
    for block in writer.document.blocks:
        writer.add(block)
    reading, count = Reading(writer.outline.finish()), len(writer.pictures)
    characters = sum(len(one.text) for one in reading.passages)
    reading.passages += margins(file)
    if characters >= CAPTION_CHARACTERS * count:
        reading.unread += [f"{count} picture{'s' * (count > 1)} among its text"] * bool(count)
        return reading
    scanner = Scanner(file.budget)
    for number in filter(scanner.may_read, range(1, count + 1)):
        if text := scanned([writer.pictures[number - 1]], number, scanner):
            reading.passages.append(Passage(text, heading=f"Picture {number}"))
    return scanner.account(reading, "picture")


def scanned(pictures: Sequence[bytes], number: int, scanner: Scanner) -> str:
    from core.files.formats.picture import opened, text_of

    texts = []
    for data in pictures:
        try:
            texts.append(text_of(opened(data), number, scanner))
        except (OSError, CorvidError):
            scanner.note(number, "a kind of picture that can't be read")
    return "\n\n".join(filter(None, texts))


def _marked(file: File) -> bytes:
    if file.data.startswith(b"PK"):
        return rewritten(file, with_marks)
    return rtf_with_marks(file.data) if b"{\\rtf" in file.data[:100] else file.data
