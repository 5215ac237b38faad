"""Rows that sum up other rows, which a query would count twice."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.files.formats.grid import Grid
from core.files.tables.columns import Cells
from core.files.tables.layout import kind_of
from core.files.tables.numbers import Numbers

_WORDS = (
    r"(?:grand |sub[- ]?|sous-)?tota(?:l[esi]?|ux|al|lt)(?: g[eé]n?[eé]?ral)?|sum|summ?[ae]|average"
    r"|overall|(?:gesamt|zwischen|end)summe|(?:ins)?gesamt|celkem|razem|(?:genel )?toplam|yhteensä"
    r"|összesen|итого|всего|разом|σύνολο|[合小総总][計计]|합계|총계|المجموع|الإجمالي|סה\"כ"
)
_LABEL = re.compile(rf"(?i)\W*(?:{_WORDS})\W*")
_IN_LABEL = re.compile(rf"(?i)\W*(?:{_WORDS})\b.*|.* (?:{_WORDS})\W*")
# Looked for first, since the patterns above are too slow for every cell.
_HINTS = (
    "tota sum average overall gesamt celkem razem toplam yhteensä összesen итого всего разом "
    "σύνολο 計 计 계 المجموع الإجمالي סה"
)
_LABEL_COLUMNS = 4
_CHECKED_COLUMNS = 3
_LAST_ROWS = 3


@dataclass(frozen=True)
class Total:
    position: int
    adds_up: bool


def find_totals(rows: Grid, is_workbook: bool) -> list[Total]:
    """A label is not enough, since a firm can be called Total: the row must add up or stand out."""
    labels = _labels(rows)
    last = len(rows) - 1
    if last > 1 and last not in labels and _is_unlabelled(rows[last], rows[:last][-20:]):
        labels[last] = ""
    if not labels:
        return []
    figures = _figures(rows, rows[max(labels)], is_workbook)
    running = np.vstack([np.zeros(figures.shape[1]), np.nancumsum(figures, axis=0)])
    totals: list[Total] = []
    counted_twice, start = np.zeros(figures.shape[1]), 0
    for at, label in labels.items():
        sums = [running[at] - running[start], running[at] - counted_twice]
        if at == 0:
            sums = [running[-1] - running[1]]
        is_exact = bool(_LABEL.fullmatch(label))
        matches = np.isclose(figures[at], sums, 1e-9, 0.011).any(axis=0) & (figures[at] != 0)
        adds_up = bool(matches.any()) and (is_exact or at - start != 1 or _has_gaps(rows, at))
        is_at_end = at > last - _LAST_ROWS and all(n in labels for n in range(at, len(rows)))
        is_sum = "average" not in label.lower() and np.isfinite(figures[at]).any()
        could_be = is_at_end and not (is_sum and _is_outdone(figures, at))
        if adds_up or (is_exact and (could_be or _has_gaps(rows, at))):
            totals.append(Total(at, adds_up or not is_sum))
            counted_twice, start = counted_twice + np.nan_to_num(figures[at]), at + 1
    return totals


def _labels(rows: Grid) -> dict[int, str]:
    openings = [" ".join(row[:_LABEL_COLUMNS]).lower() for row in rows]
    hints = filter("\n".join(openings).__contains__, _HINTS.split())
    hinted = {at for hint in hints for at, opening in enumerate(openings) if hint in opening}
    return {at: label for at in sorted(hinted) if (label := _label(rows[at]))}


def _label(row: list[str]) -> str:
    words = [cell.strip() for cell in row if kind_of(cell) == "word"]
    return next(filter(_IN_LABEL.fullmatch, words), "") if len(words) <= 3 else ""


def _is_unlabelled(row: list[str], above: Grid) -> bool:
    """Only figures, and no first cell, under rows that all have one."""
    first = next((at for at, cell in enumerate(above[-1]) if cell), 0)
    has_first = [any(one[first : first + 1]) for one in (*above, row)]
    is_odd = all(has_first[:-1]) and not has_first[-1]
    return is_odd and {kind_of(cell) for cell in row} == {"empty", "number"}


def _is_outdone(figures: NDArray[np.float64], at: int) -> bool:
    """Whether each of its figures is smaller than one above it, as no sum would be."""
    smaller = (np.abs(figures[:at]) > np.abs(figures[at])).any(axis=0)
    return bool(smaller[np.isfinite(figures[at])].all())


def _has_gaps(rows: Grid, at: int) -> bool:
    """Whether it lacks words or dates that its neighbour has."""

    def described(row: list[str]) -> int:
        return sum(kind_of(cell) in ("word", "date") for cell in row)

    return len(rows) > 1 and described(rows[at]) < described(rows[at - 1 if at else 1])


def _figures(rows: Grid, total: list[str], is_workbook: bool) -> NDArray[np.float64]:
    """The last few columns in which the total has a number, with NaN for any other cell."""
    columns = [np.full(len(rows), np.nan)]
    for at in [at for at, cell in enumerate(total) if kind_of(cell) == "number"][
        -_CHECKED_COLUMNS:
    ]:
        read = Cells.of("", [row[at] if at < len(row) else "" for row in rows], is_workbook).typed
        if isinstance(read, Numbers):
            values = read.read("," if read.marks == {","} else ".")
            columns.append(values.to_numpy(zero_copy_only=False))
    return np.column_stack(columns)
