"""Joins the lines of a sentence, or chunks would be cut at the margin."""

import re
from functools import reduce
from itertools import pairwise
from statistics import median_low

from core.files.layout.rows import LINE_END_HYPHEN, Box, Row, gap, joined_lines, runs_on

_LIST_ITEM = re.compile(r"\W |\(?\w{1,2}[.)] |\d+(?:\.\d+)+\.? [A-Z]")
_FULL_LINE = 0.7  # of the widest
_MIN_FULL_CHARACTERS = 20
_LONG_LINE_CHARACTERS = 50


def paragraphs(rows: list[Row]) -> list[str]:
    lines = [reduce(Box.joined, row) for row in rows]
    gaps = [gap(above, below) for above, below in pairwise(rows)]
    usual_gap = min(median_low(gaps), 1.2) if gaps else 0
    widest = max(line.right - line.left for line in lines)
    blocks = [lines[0].text]
    for (above, line), space in zip(pairwise(lines), gaps, strict=True):
        if space > max(usual_gap, 0) + 0.4:
            blocks.append(line.text)
        elif _wraps(above, line, widest):
            blocks[-1] = joined_lines(blocks[-1], line.text)
        else:
            blocks[-1] += f"\n{line.text}"
    return blocks


def _wraps(above: Box, line: Box, widest: float) -> bool:
    if above.text.endswith(LINE_END_HYPHEN):
        return True
    is_long = len(above.text) >= _LONG_LINE_CHARACTERS
    is_full = (
        len(above.text) >= _MIN_FULL_CHARACTERS and above.right - above.left > _FULL_LINE * widest
    )
    if _LIST_ITEM.match(line.text) or not (is_long or is_full):
        return False
    # Before a capital, only a line that is both long and full was cut by the margin.
    last_word = above.text.rpartition(" ")[2]
    is_open = is_long and is_full and last_word[:1].islower() and last_word[-1] not in ".:!?"
    return is_open or runs_on(above.text, line.text)
