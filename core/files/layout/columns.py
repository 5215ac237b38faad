"""Finds text that is set in columns, and tells it from a table, whose rows must stay whole."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from core.files.layout.rows import Box, Row, gap, rows_of, runs_on

_MIN_LINES = 3
_MAX_GUTTERS = 10
_MAX_DEPTH = 8
_SECTION_GAP_LINES = 2.0
_PROSE_CHARACTERS = 18


def in_reading_order(boxes: list[Box], depth: int = 0) -> Iterator[list[Row]]:
    """The page in parts, each of which is read from top to bottom."""
    rows = rows_of(boxes)
    for x in _gutters(boxes) if depth < _MAX_DEPTH else []:
        for start, end in _uncrossed(rows, x):
            beside = [box for row in rows[start:end] for box in row]
            if _are_columns(rows[start:end], x):
                for part in (
                    [box for row in rows[:start] for box in row],
                    [box for box in beside if box.right <= x],
                    [box for box in beside if box.right > x],
                    [box for row in rows[end:] for box in row],
                ):
                    yield from in_reading_order(part, depth + 1)
                return
    if rows:
        yield rows


def _gutters(boxes: list[Box]) -> list[float]:
    """Just left of where several lines start, with room for another column before them."""
    margin = min((box.right for box in boxes), default=0)
    starts: dict[int, float] = {}
    counts: Counter[int] = Counter()
    for box in boxes:
        if box.left > margin and len(box.text) >= _PROSE_CHARACTERS / 2:
            near = round(box.left / box.height)
            starts[near] = min(starts.get(near, box.left), box.left - 0.2 * box.height)
            counts[near] += 1
    return [starts[near] for near, count in counts.most_common(_MAX_GUTTERS) if count > 1]


def _uncrossed(rows: list[Row], x: float) -> Iterator[tuple[int, int]]:
    """The stretches of rows that leave `x` free."""
    start = 0
    for index, row in enumerate([*rows, []]):
        crosses = not row or any(box.left < x < box.right for box in row)
        if crosses or (index and gap(rows[index - 1], row) > _SECTION_GAP_LINES):
            if index - start >= _MIN_LINES:
                yield start, index
            start = index + crosses


def _are_columns(rows: list[Row], x: float) -> bool:
    sides = [([b for b in row if b.right <= x], [b for b in row if b.right > x]) for row in rows]
    left = [before[-1] for before, _ in sides if before]
    right = [after[0] for _, after in sides if after]
    if min(len(left), len(right)) < _MIN_LINES - 1:
        return False
    drawn = sorted((box.order, box.right > x) for box in left + right)
    crossings = sum(one[1] != other[1] for one, other in pairwise(drawn))
    level = sum(
        abs(before[-1].bottom - after[0].bottom) < 0.25 * after[0].height
        for before, after in sides
        if before and after
    )
    fewer, more = sorted((len(left), len(right)))
    if crossings <= 1 + fewer // 8:  # One side was drawn, and then the other.
        is_level = level >= 0.7 * fewer
        return not is_level or _is_prose(left) or (_is_prose(right) and fewer > 0.7 * more)
    # A table is drawn cell by cell, or has cells of unlike heights, which leave holes.
    return crossings >= 1.4 * level and _is_prose(left) and _is_prose(right) and _is_even(rows)


def _is_prose(lines: list[Box]) -> bool:
    flowing = sum(
        len(above.text) >= _PROSE_CHARACTERS
        and below.top - above.bottom < above.height
        and runs_on(above.text, below.text)
        for above, below in pairwise(lines)
    )
    return flowing >= max(1, 0.35 * (len(lines) - 1))


def _is_even(rows: list[Row]) -> bool:
    """In a table, both sides start afresh at once, row after row. In columns, only by chance."""
    fresh = sum(
        len(above) > 1
        and len(below) > 1
        and not any(runs_on(above[side].text, below[side].text) for side in (0, -1))
        and gap(above, below) > 0.5
        for above, below in pairwise(rows)
    )
    return fresh <= max(1, len(rows) // 8)
