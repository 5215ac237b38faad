"""Charts as PNG, drawn to be pasted into a report."""

import io
import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Literal

from wcwidth import wcswidth

from core.base.errors import CorvidError
from core.tables.fonts import families_for
from core.tables.series import Data, data_of, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = Literal["bar", "stacked_bar", "line", "scatter", "pie"]

_MOST_BARS = 60
_MOST_SLICES = 8
_MOST_LABELLED = 30
_INCHES = (8, 4.5)
_COLUMNS_OF_TEXT = 76  # of tick labels, side by side
# Petroff's ten, which stay apart for colour-blind readers.
_COLOURS = "#3f90da #ffa90e #bd1f01 #94a4a2 #832db6 #a96b59 #e76300 #b9ac70 #717581 #92dadd".split()  # noqa: SIM905
_INK = "#30343b"
_STYLE: dict[str, Any] = {
    "font.size": 10,
    "text.parse_math": False,  # or "$5 to $9" would be set as a formula
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), _INK
    ),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), "#b8bcc4"),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.labelpad": 8,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
    "date.converter": "concise",
    "figure.constrained_layout.h_pad": 0.12,
    "figure.constrained_layout.w_pad": 0.18,
}


@dataclass(frozen=True)
class Chart:
    kind: Kind
    title: str
    percent: bool = False  # the values are fractions


def draw(chart: Chart, columns: list[str], rows: Sequence[Sequence[Any]]) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    texts = {cell for row in rows for cell in row if isinstance(cell, str)}
    families, undrawable = families_for("".join([chart.title, *columns, *texts]))
    without = dict.fromkeys(map(ord, undrawable))
    rows = [[c.translate(without) if isinstance(c, str) else c for c in row] for row in rows]
    data = data_of([name.translate(without) for name in columns], rows, chart.kind == "scatter")
    with style.context(["default", _STYLE | {"font.family": families}]):
        figure = Figure(_INCHES, dpi=200, layout="constrained")
        axes = figure.add_subplot()
        drawn = _DRAW[chart.kind](axes, chart, data)
        title = _wrapped(chart.title.translate(without), 68, 3)
        figure.suptitle(title, x=0.022, ha="left", size=14)
        if len(data.series) > 1:
            names = [_wrapped(name, 22, 2) for name in data.series]
            axes.legend(drawn, names, loc="upper left", bbox_to_anchor=(1.01, 1))
        figure.savefig(out := io.BytesIO(), format="png", metadata={"Software": None})
    return out.getvalue()


def _bars(axes: "Axes", chart: Chart, data: Data) -> list[Any]:
    import numpy as np

    count, is_stacked = len(data.x), chart.kind == "stacked_bar"
    if count > _MOST_BARS:
        raise CorvidError(f"A bar chart takes at most {_MOST_BARS} rows. Use LIMIT, or a line.")
    names, abreast = _names(data), 1 if is_stacked else len(data.series)
    is_ordered = data.has_dates or data.has_numbers
    lies_flat = not is_ordered and (max(map(wcswidth, names)) + 2) * count > _COLUMNS_OF_TEXT
    bar, start = (axes.barh, "left") if lies_flat else (axes.bar, "bottom")
    thickness, written = (0.72 if count > 2 else 0.45) / abreast, _number_format(chart, data)
    above, below, drawn = np.zeros(count), np.zeros(count), []
    for number, values in enumerate(map(np.array, data.series.values())):
        places = np.arange(count) + thickness * (number % abreast - (abreast - 1) / 2)
        base: dict[str, Any] = {start: np.where(values < 0, below, above)} if is_stacked else {}
        drawn.append(bar(places, np.nan_to_num(values), thickness, color=_COLOURS[number], **base))
        above, below = above + np.fmax(values, 0), below + np.fmin(values, 0)
        texts = ["" if math.isnan(value) else written(value) for value in values]
        fits = (max(map(len, texts)) + 1) * count * abreast <= _COLUMNS_OF_TEXT
        if not is_stacked and (count * abreast <= _MOST_LABELLED if lies_flat else fits):
            axes.bar_label(drawn[-1], texts, padding=3, size=9)
    along, across = (axes.yaxis, axes.xaxis) if lies_flat else (axes.xaxis, axes.yaxis)
    if lies_flat:
        names = [_wrapped(name, 32, 2) for name in names]
        each = max(0.4 if "\n" in "".join(names) else 0.26, 0.17 * abreast)
        axes.get_figure(root=True).set_figheight(min(max(3.2, 1.5 + each * count), 24))  # type: ignore[union-attr]
        axes.set_ylim(count - 0.4, -0.6)
        axes.set_xmargin(0.3 if below.any() else 0.16)  # room for the figures at their ends
        along.set_ticks(range(count), names)
    else:
        axes.set_ymargin(0.1)
        _set_names(axes, names, data.x_name)
    along.set_tick_params(length=0, pad=6)
    _set_values(across, chart, data)
    return drawn


def _points(axes: "Axes", chart: Chart, data: Data) -> list[Any]:
    from matplotlib.ticker import MaxNLocator

    is_scale = data.has_dates or data.has_numbers
    if chart.kind == "scatter" and not is_scale:
        raise CorvidError("A scatter chart needs a number or a date in each row's first column.")
    x = [float(at) if data.has_numbers else at for at in data.x] if is_scale else range(len(data.x))
    drawn: list[Any] = []
    for colour, values in zip(_COLOURS, data.series.values(), strict=False):
        along, heights = zip(*sorted(zip(x, values, strict=True), key=lambda p: p[0]), strict=True)
        if chart.kind == "scatter":
            drawn.append(axes.scatter(along, heights, 22, colour, alpha=0.7, linewidths=0))
        else:
            is_sparse = len(along) <= _MOST_LABELLED or any(map(math.isnan, heights))
            drawn += axes.plot(along, heights, "o-" if is_sparse else "-", c=colour, lw=2, ms=4)
    if not is_scale:
        _set_names(axes, _names(data), data.x_name)
    elif data.has_numbers:
        axes.xaxis.set_major_locator(
            MaxNLocator(8, integer=all(at % 1 == 0 for at in x), steps=[1, 2, 5, 10])
        )
        grouping = "," if max(map(abs, x)) >= 10_000 else ""  # and so not in years
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:{grouping}.12g}")
    elif len(set(x)) <= 12 and chart.kind == "line":
        _set_names(axes, _names(data), data.x_name, list(x))
    axes.set_xlabel(_wrapped(data.x_name, 70, 2))
    _set_values(axes.yaxis, chart, data)
    return drawn


def _pie(axes: "Axes", chart: Chart, data: Data) -> list[Any]:
    values, *others = data.series.values()
    pairs = [pair for pair in zip(values, _names(data), strict=True) if abs(pair[0]) > 0]
    if others or not pairs or min(pairs)[0] < 0:
        raise CorvidError("A pie takes one column of positive numbers. Use a bar chart.")
    pairs.sort(key=lambda pair: -pair[0])
    if len(pairs) > _MOST_SLICES:
        rest = pairs[_MOST_SLICES - 1 :]
        pairs[_MOST_SLICES - 1 :] = [(sum(value for value, _ in rest), f"{len(rest)} others")]
    sizes, written = [value for value, _ in pairs], _number_format(chart, data)
    edges = {"edgecolor": "white", "linewidth": 1.5, "width": 0.45}
    axes.pie(sizes, colors=_COLOURS, startangle=90, counterclock=False, wedgeprops=edges)
    names = [
        # The mark keeps the figures after a name that runs from right to left.
        f"\u200e{_wrapped(name, 26, 2)}\u200e: {written(value)}"
        + f" ({value / sum(sizes):.1%})" * (not chart.percent)
        for value, name in pairs
    ]
    axes.legend(axes.patches, names, loc="center left", bbox_to_anchor=(1, 0.5), labelspacing=0.9)
    axes.set_anchor((0.15, 0.5))
    return []


def _set_names(axes: "Axes", names: list[str], title: str, places: Sequence[Any] = ()) -> None:
    """Every nth, if they would touch."""
    names = [_wrapped(name, 20, 2) for name in names]
    widest = max(wcswidth(line) for name in names for line in name.split("\n"))
    step = math.ceil((widest + 2) * len(names) / _COLUMNS_OF_TEXT)
    axes.set_xticks((places or range(len(names)))[::step], names[::step])
    axes.set_xlabel(_wrapped(title, 70, 2))


def _set_values(axis: Any, chart: Chart, data: Data) -> None:
    from matplotlib.ticker import MaxNLocator

    is_whole = all(value % 1 == 0 for value in _present(data)) and not chart.percent
    axis.set_major_locator(MaxNLocator(6, integer=is_whole, steps=[1, 2, 2.5, 5, 10]))
    factor, sign = (100, "%") if chart.percent else (1, "")
    axis.set_major_formatter(lambda value, _: f"{round(value * factor, 12) + 0:,.15g}{sign}")
    axis.set_label_text(_wrapped(data.y_name, 40, 2))
    axis.set_tick_params(length=0)
    axis.grid(True)


def _number_format(chart: Chart, data: Data) -> Callable[[float], str]:
    """With the same decimals for all, and no more than tell them apart."""
    factor, sign = (100, "%") if chart.percent else (1, "")
    values = [abs(value) * factor for value in _present(data)]
    most = max(0, 3 - math.floor(math.log10(max(values, default=0) or 1)))
    most = min(most, 1) if chart.percent and max(values, default=0) >= 1 else most
    exact = (n for n in range(most) if all(math.isclose(v, round(v, n)) for v in values))
    decimals = next(exact, most)
    return lambda value: f"{value * factor:,.{decimals}f}{sign}"


def _names(data: Data) -> list[str]:
    days: list[date] = data.x if data.has_dates else []
    if not days or any(isinstance(day, datetime) and (day.hour or day.minute) for day in days):
        return [f"{at:%Y-%m-%d %H:%M}" if days else label(at) for at in data.x]
    if any(day.day > 1 for day in days):
        return [f"{day:%Y-%m-%d}" for day in days]
    return [f"{day:%Y-%m}" if any(one.month > 1 for one in days) else f"{day:%Y}" for day in days]


def _present(data: Data) -> list[float]:
    return [value for values in data.series.values() for value in values if not math.isnan(value)]


def _wrapped(text: str, columns: int, lines: int) -> str:
    """A Chinese character takes two columns."""
    characters = columns * len(text) // max(wcswidth(text), len(text), 1)
    kept = textwrap.wrap(text, max(characters, 4))
    return "\n".join(kept[:lines]) + "…" * (len(kept) > lines)


_DRAW = {"bar": _bars, "stacked_bar": _bars, "line": _points, "scatter": _points, "pie": _pie}
