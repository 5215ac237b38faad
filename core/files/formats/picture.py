"""Screenshots, photographs and scans, by OCR."""

import io
from collections.abc import Iterator

from PIL import Image, ImageOps

from core.base.errors import CorvidError
from core.files import caps
from core.files.layout import page_text
from core.files.layout.hyphens import with_whole_words
from core.files.ocr import ILLEGIBLE, MAX_SIDE_PIXELS, NO_TEXT, Scanner
from core.files.passage import Passage, plain
from core.files.reading import File, NoText, Reading

_MAX_PIXELS = 100_000_000
_MIN_SIDE_PIXELS = 12
_ICON_PIXELS = 64


def read(file: File) -> Reading:
    picture = opened(file.data)
    if _is_icon(picture):
        raise NoText(f"it is {NO_TEXT}")
    # A TIFF file's frames are pages. Those of other formats are an animation.
    count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    scanner, reading = Scanner(file.budget), Reading()
    for number in filter(scanner.may_read, range(1, count + 1)):
        picture.seek(number - 1)
        if text := text_of(picture, number, scanner):
            reading.passages.append(Passage(text, page=number if count > 1 else None))
    scanner.account(reading, "page")
    if not (reading.passages or reading.scans_left):
        has_writing = any(ILLEGIBLE in part for part in reading.unread)
        raise NoText(f"it is {ILLEGIBLE if has_writing else NO_TEXT}")
    return reading


def opened(data: bytes) -> Image.Image:
    Image.MAX_IMAGE_PIXELS = None
    picture = Image.open(io.BytesIO(data))
    if picture.width * picture.height > _MAX_PIXELS:
        raise CorvidError(f"it is too large: the limit is {_MAX_PIXELS // 10**6} million pixels")
    return picture


def text_of(picture: Image.Image, number: int, scanner: Scanner) -> str:
    if _is_icon(picture):
        return ""
    caps.allow_memory(caps.MAX_MEMORY_BYTES)
    caps.allow(picture.width * picture.height / 5e6)
    parts = _screens(_opaque(ImageOps.exif_transpose(picture)))
    texts = (page_text(scanner.read(number, part)) for part in parts)
    return plain("\n".join(with_whole_words(list(texts)))).strip()


def _is_icon(picture: Image.Image) -> bool:
    return min(picture.size) < _MIN_SIDE_PIXELS or max(picture.size) <= _ICON_PIXELS


def _opaque(picture: Image.Image) -> Image.Image:
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    # Grey shows both the black text of a light theme and the white text of a dark one.
    ground = Image.new("RGBA", picture.size, (160, 160, 160))
    return Image.alpha_composite(ground, picture.convert("RGBA")).convert("RGB")


def _screens(picture: Image.Image) -> Iterator[Image.Image]:
    """A long screenshot is cut between lines. Shrunk to fit, it would be illegible."""
    top, tallest = 0, max(MAX_SIDE_PIXELS, 2 * picture.width)
    while picture.height - top > tallest:
        cut = min(range(top + tallest - 100, top + tallest), key=lambda y: _contrast(picture, y))
        yield picture.crop((0, top, picture.width, cut))
        top = cut
    yield picture.crop((0, top, picture.width, picture.height))


def _contrast(picture: Image.Image, y: int) -> float:
    return picture.crop((0, y, picture.width, y + 1)).entropy()
