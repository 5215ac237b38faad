"""A result's columns as what a chart plots: one axis of values, and series of numbers along it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from core.base.errors import CorvidError

MOST_SERIES = 10

_SHAPE = "Select the x values first, and then columns of numbers, or a series name and a number."


@dataclass(frozen=True)
class Data:
    x_name: str
    y_name: str  # empty if the series' names say it
    x: list[Any]
    series: dict[str, list[float]]  # NaN where a value is missing

    @property
    def has_dates(self) -> bool:
        return all(isinstance(value, date) for value in self.x)

    @property
    def has_numbers(self) -> bool:
        return are_numbers(self.x) and None not in self.x


def data_of(columns: list[str], rows: Sequence[Sequence[Any]], may_repeat: bool) -> Data:
    """With `may_repeat`, a series can have several points at one x."""
    if not rows:
        raise CorvidError("The query gave no rows, so there is nothing to draw.")
    names = [(name[:1].upper() + name[1:]).replace("_", " ") for name in columns]
    x, *others = map(list, zip(*rows, strict=True))
    if len(others) == 2 and not are_numbers(others[0]) and are_numbers(others[1]):
        points = [(at, label(name), value) for at, name, value in rows]
        y_name = names[2]
    elif others and all(map(are_numbers, others)):
        points = [(row[0], *pair) for row in rows for pair in zip(names[1:], row[1:], strict=True)]
        y_name = names[1] if len(others) == 1 else ""
    else:
        raise CorvidError(_SHAPE)
    series_names = list(dict.fromkeys(name for _, name, _ in points))
    if len(series_names) > MOST_SERIES:
        raise CorvidError(f"A chart takes at most {MOST_SERIES} series. Group the smaller ones.")
    if may_repeat:
        x = [at for at, _, _ in points]
        series = {
            one: [_number(value if name == one else None) for _, name, value in points]
            for one in series_names
        }
        return Data(names[0], y_name, x, series)
    values = {(label(at), name): value for at, name, value in points}
    if len(values) < len(points):
        raise CorvidError(f"Values of {columns[0]} repeat: group by it. {_SHAPE}")
    along = {label(at): at for at in x}
    series = {one: [_number(values.get((at, one))) for at in along] for one in series_names}
    return Data(names[0], y_name, list(along.values()), series)


def are_numbers(values: Sequence[Any]) -> bool:
    present = [value for value in values if value is not None]
    return bool(present) and all(type(value) in (int, float, Decimal) for value in present)


def label(value: object) -> str:
    return "(empty)" if value is None else " ".join(str(value).split())


def _number(value: Any) -> float:
    return math.nan if value is None or not math.isfinite(value) else float(value)
