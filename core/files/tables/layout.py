"""Where a sheet's tables are, apart from its titles, section headings and footnotes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from core.files.formats.grid import Grid, has_two_header_rows, header_index, joined_header
from core.files.tables.columns import NO_VALUE

Kind = Literal["empty", "number", "date", "word"]

_NUMBER = re.compile(r"\W*(?:[A-Z]{1,3}\W*)??\d[\d\W]*(?:[A-Z]{3}|kr\.?|zł|Kč|[eE][-+]?\d+)?")
_CODE = re.compile(r"[A-Z]{1,3}-?\d+")  # Q1, FY24
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}(?:[ T]\d.*)?")
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d)?")
_FOOTNOTE = re.compile(
    r"[*†#(©].*|.*: .*|(?:\S+ ){3}.*|(?i:end of|generated|exported|page \d).*", re.S
)
_PREAMBLE_ROWS = 12
_COMPARED_ROWS = 20


@dataclass
class Region:
    """One table, as it was typed."""

    header: list[str]
    rows: Grid
    around: list[str] = field(default_factory=list)  # the lines above and below it
    has_header: bool = True


def regions(rows: Grid) -> Iterator[Region]:
    above: Grid = []
    if rows and "".join(rows[0]).startswith("```"):  # as pasted from a chat
        rows = [row for row in rows if not "".join(row).startswith("```")]
    stretches = list(_stretches(rows))
    for stretch, following in zip(stretches, [*stretches[1:], []], strict=False):
        filled = [row for row in stretch if any(row)]
        is_narrow = len(filled) <= _PREAMBLE_ROWS and all(len(_cells(r)) <= 2 for r in filled)
        if is_narrow and any(len(_cells(row)) > 2 for row in following[:_PREAMBLE_ROWS]):
            above += filled
        elif filled and (region := _region(stretch, filled)).rows:
            region.around[:0] = map(line_of, above)
            above = []
            yield region


def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    if not cell or re.match(NO_VALUE, cell):
        return "empty"
    if _DATE.fullmatch(cell):
        return "date"
    return "number" if _NUMBER.fullmatch(cell) and not _CODE.fullmatch(cell) else "word"


def line_of(row: list[str]) -> str:
    return " ".join(" ".join(_cells(row)).split())


def _stretches(rows: Grid) -> Iterator[Grid]:
    """Another table starts after an empty row, with a header that does not fit the rows above."""
    start, gap = 0, None  # `gap` is where the empty rows and titles before this row began
    recent: Grid = []
    for at, row in enumerate(rows):
        if not any(row):
            gap = at if gap is None else gap
        elif gap is None or len(_cells(row)) > 1:
            if gap is not None and recent and _starts_table(rows[at : at + 3], recent):
                yield rows[start:gap]
                start, recent = gap, []
            gap = None
            if len(recent) < _COMPARED_ROWS and len(_cells(row)) > 1:
                recent.append(row)
    yield rows[start:]


def _starts_table(rows: Grid, earlier: Grid) -> bool:
    names = _cells(rows[0])
    words = [at for at, cell in enumerate(rows[0]) if kind_of(cell) == "word"]
    years = sum(bool(_YEAR.fullmatch(name)) for name in names)
    if len(words) + years < len(names) or rows[0] in earlier:
        return False
    below = [kind_of(cell) for row in rows[1:] for cell in row]
    if not {"number", "date"}.intersection(below):
        return False
    kinds = [{kind_of(row[at]) for row in earlier[1:] if at < len(row)} - {"empty"} for at in words]
    # A row of data can have "pending" for a figure, but hardly a word for each.
    figures = {
        at for row in rows[1:] for at, cell in enumerate(row) if kind_of(cell) in ("number", "date")
    }
    is_named = all(at < len(rows[0]) and rows[0][at].strip() for at in figures)
    is_repeated = len(names) > len(set(names))
    return is_named and not is_repeated and (years > 1 or any("word" not in one for one in kinds))


def _region(stretch: Grid, rows: Grid) -> Region:
    is_one_column = all(len(_cells(row)) < 2 for row in rows[:100])
    top = _top_of_one_column(stretch) if is_one_column else _top(rows)
    for upper in (top - 1, top):
        if upper >= 0 and has_two_header_rows(rows[upper : upper + 3]):
            rows[upper : upper + 2] = [joined_header(*rows[upper : upper + 2])]
            top = upper
            break
    header, body = rows[top], rows[top + 1 :]
    region = Region(header, [row for row in body if row != header], [*map(line_of, rows[:top])])
    if region.rows and _is_data(header, region.rows[:_COMPARED_ROWS]):
        region.header, region.rows, region.has_header = [], rows[top:], False
    if not is_one_column:
        _take_units(region)
        _take_footnotes(region, stretch)
        _take_sections(region)
    return region


def _top(rows: Grid) -> int:
    """A header may leave its last columns unnamed, and so be narrower than its rows."""
    top = header_index(rows)
    if top >= len(rows):
        return 0
    if top and any(kind_of(cell) in ("number", "date") for cell in rows[top]):
        names = _cells(rows[top - 1])
        is_words = all(kind_of(name) == "word" and not name.endswith(":") for name in names)
        is_wide = len(names) > max(1, len(_cells(rows[top])) / 2)
        if is_words and is_wide and _is_data(rows[top], rows[top + 1 : top + _COMPARED_ROWS]):
            return top - 1
    return top


def _top_of_one_column(stretch: Grid) -> int:
    """Only an empty row sets a title apart from the header."""
    opening = [bool(any(row)) for row in stretch[:4]]
    return int(opening == [True, False, True, True])


def _is_data(first: list[str], rows: Grid) -> bool:
    """Whether the first row is like the others, and so no header."""
    kinds = list(map(kind_of, first))
    figures = [
        c.strip() for c, kind in zip(first, kinds, strict=True) if kind in ("number", "date")
    ]
    counts_up = len(figures) > 2 and all(
        a.isdecimal() and b.isdecimal() and int(b) == int(a) + 1 for a, b in pairwise(figures)
    )
    if counts_up or all(map(_YEAR.fullmatch, figures)):
        return False
    return all(
        kind == "empty" or kind in {kind_of(row[at]) for row in rows if at < len(row)}
        for at, kind in enumerate(kinds)
    )


def _take_units(region: Region) -> None:
    """A row under the header that has words only over figures, such as "kg" or "($)"."""
    first, *others = region.rows[:_COMPARED_ROWS] or [[]]
    units = {at: cell.strip() for at, cell in enumerate(first) if kind_of(cell) != "empty"}

    def is_unit(at: int) -> bool:
        below = {kind_of(row[at]) for row in others if at < len(row)} - {"empty"}
        is_over_figures = bool(below) and "word" not in below
        is_bracketed = units[at][0] + units[at][-1] in ("()", "[]")
        return kind_of(units[at]) == "word" and (is_over_figures or is_bracketed)

    # A lone word in the first column is a section's heading.
    if others and units and 0 < max(units) < len(region.header) and all(map(is_unit, units)):
        named = (f"{region.header[at]} in {unit}" for at, unit in units.items())
        region.around.append(f"Units: {', '.join(named)}")
        del region.rows[0]


def _take_footnotes(region: Region, stretch: Grid) -> None:
    """Lone cells at the end, that stand apart or read like a sentence."""
    rows, notes = region.rows, list[str]()
    last_wide = next(at for at in range(len(stretch))[::-1] if len(_cells(stretch[at])) > 1)
    tail = stretch[last_wide:]
    apart = next((sum(map(any, tail[at:])) for at, row in enumerate(tail) if not any(row)), 0)
    while rows and len(cells := _cells(rows[-1])) < 2:
        if cells and len(notes) >= apart and not _FOOTNOTE.fullmatch(cells[0]):
            break
        notes.append(line_of(rows.pop()))
    region.around += filter(None, notes[::-1])


def _take_sections(region: Region) -> None:
    """Headings between the rows become a column."""

    def is_heading(row: list[str]) -> bool:
        return len(cells := _cells(row)) == 1 and kind_of(cells[0]) == "word"

    rows = region.rows
    if not rows or not is_heading(rows[0]) or is_heading(rows[-1]):
        return
    headings = [at for at, row in enumerate(rows) if is_heading(row)]
    if len(headings) < 2 or any(b == a + 1 for a, b in pairwise(headings)):
        return
    region.header, region.rows = [*_padded(region.header, rows), "section"], []
    for start, end in pairwise([*headings, len(rows)]):
        width, heading = len(region.header) - 1, line_of(rows[start])
        region.rows += [
            [*row, *[""] * (width - len(row)), heading] for row in rows[start + 1 : end]
        ]


def _padded(header: list[str], rows: Grid) -> list[str]:
    return header + [""] * (max(map(len, rows)) - len(header))


def _cells(row: list[str]) -> list[str]:
    return [text for cell in row if (text := cell.strip())]
