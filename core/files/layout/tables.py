"""Finds the tables among a page's rows, and puts each cell in its column."""

from collections.abc import Iterator
from itertools import pairwise

from core.files.layout.rows import Box, Row, gap, joined_lines, runs_on

_MAX_GAP_LINES = 2.5
_MAX_LONE_LINES = 6

Span = tuple[float, float]


def split_at_tables(rows: list[Row]) -> Iterator[tuple[list[Row], bool]]:
    """Stretches of rows, each with whether it is a table."""
    done = start = 0
    while start < len(rows):
        end = _table_end(rows, start) if len(rows[start]) > 1 else start
        if _is_table(rows[start:end]):
            if done < start:
                yield rows[done:start], False
            yield rows[start:end], True
            done = end
        start = max(end, start + 1)
    if done < len(rows):
        yield rows[done:], False


def cells_of(rows: list[Row]) -> list[list[str]]:
    """A row for each of the table's own, though its cells may take several lines."""
    columns = _columns(rows)
    by_row = _is_drawn_by_row(rows)
    usual_gap = max(gap(above, below) for above, below in pairwise(rows))
    table: list[list[str]] = []
    last_drawn = -1
    for index, row in enumerate(rows):
        cells = [""] * len(columns)
        for box in row:
            column = _column_of(box, columns)
            cells[column] = joined_lines(cells[column], box.text)
        space = gap(rows[index - 1], row) if index else _MAX_GAP_LINES
        is_interleaved = by_row and min(box.order for box in row) < last_drawn
        if space < 0.5 and (is_interleaved or _continues(table[-1], cells, space, usual_gap)):
            table[-1] = list(map(joined_lines, table[-1], cells))
        else:
            table.append(cells)
            last_drawn = -1
        last_drawn = max(last_drawn, *(box.order for box in row))
    return table


def _table_end(rows: list[Row], start: int) -> int:
    """A line on its own belongs to the table, as a label or a wrapped cell, if it fits a column."""
    end, widest = start + 1, rows[start]
    for index in range(start + 1, len(rows)):
        row, space = rows[index], gap(rows[index - 1], rows[index])
        if space > _MAX_GAP_LINES or index - end >= _MAX_LONE_LINES:
            break
        if len(row) > 1:
            end, widest = index + 1, max(row, widest, key=len)
        elif (
            row[0].left < widest[0].right
            and sum(_overlap(row[0], _span(b)) > 0 for b in widest) > 1
        ):
            break
        elif index == end and space < 0.5 and _is_wrapped(rows[index - 1], row[0], widest):
            end = index + 1
    return end


def _is_wrapped(above: Row, line: Box, widest: Row) -> bool:
    return line.left > widest[0].right or runs_on(above[0].text, line.text)


def _is_table(rows: list[Row]) -> bool:
    """The wide spaces of justified text do not line up."""
    split = [row for row in rows if len(row) > 1]
    if len(split) < 2:
        return False
    spaces = [(b.left - a.right) / b.height for row in split for a, b in pairwise(row)]
    return len(_columns(split)) > 1 and (max(spaces) > 1.5 or any(map(_line_up, split, split[1:])))


def _line_up(above: Row, below: Row) -> bool:
    return len(above) == len(below) and all(
        min(abs(a.left - b.left), abs(a.right - b.right), abs(a.left + a.right - b.left - b.right))
        < 0.3 * a.height
        for a, b in zip(above[1:], below[1:], strict=True)
    )


def _columns(rows: list[Row]) -> list[Span]:
    """The fullest rows decide, so that a heading across several columns does not merge them."""
    columns: list[Span] = []
    for row in sorted(rows, key=len, reverse=True):
        for box in row:
            touched = [column for column in columns if _overlap(box, column) > 0]
            if not touched:
                columns.append(_span(box))
            elif len(touched) == 1:
                left, right = touched[0]
                columns[columns.index(touched[0])] = min(left, box.left), max(right, box.right)
    return _with_headers_over_cells(sorted(columns), rows)


def _with_headers_over_cells(columns: list[Span], rows: list[Row]) -> list[Span]:
    """A header that is aligned unlike its cells may miss them, and look like a column itself."""
    headed = {_column_of(box, columns) for box in rows[0]}
    filled = {_column_of(box, columns) for row in rows[1:] for box in row}
    merged: list[Span] = []
    bare, empty = filled - headed, headed - filled
    for index, column in enumerate(columns):
        pair = {index - 1, index}
        # The first column often has no header of its own.
        if pair & bare and pair & empty and (index > 1 or index in bare):
            merged[-1] = merged[-1][0], column[1]
            bare, empty = bare - pair, empty - pair
        else:
            merged.append(column)
    return merged


def _column_of(box: Box, columns: list[Span]) -> int:
    return next((index for index, one in enumerate(columns) if _overlap(box, one) > 0), 0)


def _is_drawn_by_row(rows: list[Row]) -> bool:
    """Then a line that was drawn before the row above was finished is part of that row."""
    split = [row for row in rows if len(row) > 1]
    in_order = all(row[0].order < row[-1].order for row in split[:1])
    return in_order and split[0][-1].order < split[-1][0].order


def _continues(above: list[str], cells: list[str], space: float, usual_gap: float) -> bool:
    filled = [(top, cell) for top, cell in zip(above, cells, strict=True) if cell]
    if space < -0.3:  # Cells that are centred on a taller one.
        return True
    if cells[0] and not any(above[1:]):  # A long label, with its figures on its last line.
        return runs_on(above[0], cells[0])
    if len(filled) >= sum(map(bool, above)) and cells[0]:
        return space < usual_gap - 0.25 and all(runs_on(*pair) for pair in filled)
    is_tight = not cells[0] and space < usual_gap - 0.25
    return all(
        top and (runs_on(top, cell) or (is_tight and cell[0].isalpha())) for top, cell in filled
    ) and (space < usual_gap - 0.25 or all(" " in top for top, _ in filled))


def _span(box: Box) -> Span:
    return box.left, box.right


def _overlap(box: Box, span: Span) -> float:
    return min(box.right, span[1]) - max(box.left, span[0])
