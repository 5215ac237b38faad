"""Text from pictures, by RapidOCR. Its models come in its package, so nothing is downloaded."""

import math
import os
import re
from dataclasses import dataclass, field
from functools import cache
from statistics import median
from typing import TYPE_CHECKING, Any

from core.files import caps
from core.files.layout.rows import LINE_END_HYPHEN, Box
from core.files.reading import Budget, Reading, numbered

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE_PIXELS = 2000

_SECONDS_PER_PAGE = 90
_MEMORY_BYTES = 1_500_000_000
_LEGIBLE = 0.7  # the engine's confidence in a line
_MOSTLY = 0.8
_PHRASE_WIDTH = 8  # in heights of its line
_MAX_LETTER_WIDTH = 1.2  # in heights of its line

NOT_YET = "scanned, and not yet read by OCR"
NO_TEXT = "a picture with no legible text"
ILLEGIBLE = "illegible, or in a script that OCR does not know"


@dataclass
class Scan:
    boxes: list[Box]  # in the picture's pixels
    legible: float  # the share of the text found that could be read
    lost_phrase: bool = False


@dataclass
class Scanner:
    """Reads one file's scanned pages within the budget, and notes those that it can't."""

    budget: Budget
    _unread: dict[str, set[int]] = field(default_factory=dict)

    def may_read(self, number: int) -> bool:
        if not (allowed := self.budget.take_page()):
            self.note(number, NOT_YET)
        return allowed

    def read(self, number: int, picture: "Image", *, has_text: bool = False) -> list[Box]:
        """`has_text`: the page has text besides, so a picture with none is just a picture."""
        scan = _scan(picture)
        if scan.lost_phrase or scan.legible < _MOSTLY:
            self.note(number, f"partly {ILLEGIBLE}" if scan.boxes else ILLEGIBLE)
        elif not (scan.boxes or has_text):
            self.note(number, NO_TEXT)
        return scan.boxes

    def account(self, reading: Reading, noun: str) -> Reading:
        reading.scans_left += len(self._unread.get(NOT_YET, []))
        for cause, numbers in self._unread.items():
            reading.unread.append(f"{numbered(noun, numbers)} ({cause})")
        return reading

    def note(self, number: int, cause: str) -> None:
        self._unread.setdefault(cause, set()).add(number)


def _scan(picture: "Image") -> Scan:
    """A page may have been fed in sideways or upside down, which shows in how badly it reads."""
    if len(picture.getcolors(1) or []) == 1:
        return Scan([], 1.0)
    caps.allow(_SECONDS_PER_PAGE)
    caps.allow_memory(_MEMORY_BYTES)
    best = _scan_as_it_lies(picture)
    for degrees in (180, 90, 270):
        if best.legible < _MOSTLY:
            turned = _scan_as_it_lies(picture.rotate(degrees, expand=True))
            best = turned if turned.legible >= _MOSTLY else best
    return best


def _scan_as_it_lies(picture: "Image") -> Scan:
    found = _engine()(picture)
    if not getattr(found, "txts", None):
        return Scan([], 1.0)
    lines = list(zip(found.boxes.tolist(), found.txts, found.scores, strict=True))
    kept = [(corners, text) for corners, text, score in lines if _is_read(corners, text, score)]
    if not kept:
        return Scan([], 0.0)
    upright = [corners for corners, _ in kept if _width(corners) * 2 > _height(corners)]
    legible = sum(map(_width, upright)) / sum(max(_width(c), _height(c)) for c, _, _ in lines)
    skew = median(math.atan2(c[1][1] - c[0][1], c[1][0] - c[0][0]) for c, _ in kept)
    lost = (line[0] for line in lines if not _is_read(*line))
    lost_phrase = any(_width(corners) > _PHRASE_WIDTH * _height(corners) for corners in lost)
    return Scan([_box(*line, skew, order) for order, line in enumerate(kept)], legible, lost_phrase)


def _is_read(corners: list[list[float]], text: str, score: float) -> bool:
    """The engine skips letters that it does not know, and is confident of the few that are left."""
    letters = sum(1 + (one >= "\u2e80") for one in " ".join(text.split()))  # CJK is twice as wide.
    room = _width(corners) / max(1, _height(corners))
    return score >= _LEGIBLE and letters > 0 and room < 2 + _MAX_LETTER_WIDTH * letters


def _width(corners: list[list[float]]) -> float:
    return math.dist(corners[0], corners[1])


def _height(corners: list[list[float]]) -> float:
    return math.dist(corners[0], corners[3])


def _box(corners: list[list[float]], text: str, skew: float, order: int) -> Box:
    """Straightened, or the cells of a slanted row would fall into different rows."""
    x, y = (sum(corner[axis] for corner in corners) / 4 for axis in (0, 1))
    x, y = x * math.cos(skew) + y * math.sin(skew), y * math.cos(skew) - x * math.sin(skew)
    half_width, half_height = _width(corners) / 2, _height(corners) * 0.4  # The engine pads it.
    text = re.sub(r"(?<=[^\W\d])-$", LINE_END_HYPHEN, text.strip())
    return Box(text, x - half_width, x + half_width, y - half_height, y + half_height, order)


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    settings = {
        "Global.log_level": "error",
        "Global.text_score": 0.0,
        "Global.use_cls": False,  # It turns single lines over, which would hide an inverted page.
        "Global.max_side_len": MAX_SIDE_PIXELS,
        "EngineConfig.onnxruntime.intra_op_num_threads": max(1, min(4, (os.cpu_count() or 1) // 2)),
    }
    return RapidOCR(params=settings)
