"""Pieces of text with their positions, and the rows that they stand in."""

import re
from dataclasses import dataclass

# Stands for a hyphen at the end of a line, until it is known whether the word has one.
LINE_END_HYPHEN = "\u00ad"

_MARKER = re.compile(r"[^\w\s$€£¥—–]|o|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]|\d{1,2}(?:\.\d{1,2})+\.")


@dataclass(slots=True)
class Box:
    """Text with no wide gap in it. `top` is less than `bottom`."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    order: int  # in which it was drawn

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def joined(self, other: "Box", separator: str = " ") -> "Box":
        line = self if len(self.text) >= len(other.text) else other
        left, right = min(self.left, other.left), max(self.right, other.right)
        text = f"{self.text}{separator}{other.text}"
        return Box(text, left, right, line.top, line.bottom, min(self.order, other.order))


Row = list[Box]  # from left to right


def rows_of(boxes: list[Box]) -> list[Row]:
    rows: list[Row] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        first = rows[-1][0] if rows else None
        if first and box.middle - first.middle < 0.5 * min(box.height, first.height):
            rows[-1].append(box)
        else:
            rows.append([box])
    return [_closed_up(row) if len(row) > 1 else row for row in rows]


def gap(above: Row, below: Row) -> float:
    """The space between two rows, in lines."""
    return (below[0].top - above[0].bottom) / min(above[0].height, below[0].height)


def joined_lines(above: str, below: str) -> str:
    """Chinese and Japanese have no spaces, and nor has a hyphenated word."""
    unspaced = above.endswith(LINE_END_HYPHEN) or (_is_cjk(above[-1:]) and _is_cjk(below[:1]))
    return above + ("" if unspaced or not (above and below) else " ") + below


def runs_on(above: str, below: str) -> bool:
    """Whether a line starts in the middle of the sentence above."""
    start = below[:1]
    is_small = start.isalpha() and not start.isupper()  # Some scripts have no capitals.
    return is_small and above[-1:] not in ".:!?。"


def _is_cjk(character: str) -> bool:
    return "\u3000" <= character <= "\u9fff"


def _closed_up(row: Row) -> Row:
    """Pieces that touch are one, though drawn apart. So are a list's marker and its item."""
    closed: Row = []
    for box in sorted(row, key=lambda box: box.left):
        space = (box.left - closed[-1].right) / box.height if closed else 1
        if space < 0.3:
            closed[-1] = closed[-1].joined(box, "" if abs(space) < 0.08 else " ")
        elif len(closed) == 1 and space < 3 and _MARKER.fullmatch(closed[0].text):
            closed[0] = closed[0].joined(box)
        else:
            closed.append(box)
    return closed
