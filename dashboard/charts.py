"""Charts, as Vega-Lite specifications."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, Literal

import streamlit as st

from core.admin.insight.periods import Period
from dashboard import text

Point = tuple[int, str, float | None]  # a bucket, a series and a value

_HEIGHT = 200
_MOST_LABELS = 7
_LEGEND_COLUMNS = 3
_COLOURS = {"liked": "#2fa39a", "disliked": "#cf6a8c"}


def over_time(
    title: str,
    period: Period,
    points: Iterable[Point],
    mark: Literal["bar", "line"],
    number_format: str = "~s",
    series: Sequence[str] = (),
) -> None:
    """`series` fixes the colours, so that they agree from chart to chart."""
    pattern = "%H:%M" if period.width < timedelta(days=1) else "%d %b"
    labels = [f"{period.start_of(number):{pattern}}" for number in range(period.buckets)]
    values = [
        {"when": labels[bucket], "series": name, "value": value}
        for bucket, name, value in points
        if value is not None
    ]
    names = list(series) or sorted({str(point["series"]) for point in values})
    shown = labels[:: -(-len(labels) // _MOST_LABELS)]
    is_share = number_format.endswith("%")
    below = {"orient": "bottom", "title": None, "offset": 6, "columns": _LEGEND_COLUMNS}
    legend = below if len(names) > 1 else None
    is_count = all(isinstance(point["value"], int) for point in values)
    exact = {"~s": ","}.get(number_format, number_format)
    colours = {"range": [*_COLOURS.values()]} if names == [*_COLOURS] else {}
    encoding = {
        "x": _axis("when", "ordinal", {"values": shown, "labelAngle": 0}, {"domain": labels}),
        "y": _axis(
            "value",
            "quantitative",
            {"format": number_format, "tickCount": 4, **({"tickMinStep": 1} if is_count else {})},
            {"domain": [0, 1]} if is_share else {},
        ),
        "color": {"field": "series", "scale": {"domain": names, **colours}, "legend": legend},
        "tooltip": [{"field": "when"}, {"field": "series"}, {"field": "value", "format": exact}],
    }
    shape = {"type": mark, "point": {"size": 24}} if mark == "line" else {"type": mark}
    with st.card(title):
        if any(point["value"] for point in values):
            _draw(title, values, shape, encoding, _HEIGHT)
        else:
            text.show(text.block("blank quiet", "Nothing in this period."))


def histogram(title: str, counts: dict[str, int]) -> None:
    values = [{"score": band, "turns": count} for band, count in counts.items()]
    labels = {"labelAngle": 0, "labelExpr": "split(datum.label, '–')[0]"}
    encoding = {
        "x": _axis("score", "ordinal", labels, {"domain": list(counts)}),
        "y": _axis("turns", "quantitative", None, {}),
        "tooltip": [{"field": "score"}, {"field": "turns", "format": ","}],
    }
    _draw(title, values, {"type": "bar"}, encoding, 90)


def _axis(
    field: str, kind: str, axis: dict[str, Any] | None, scale: dict[str, Any]
) -> dict[str, Any]:
    return {"field": field, "type": kind, "title": None, "axis": axis, "scale": scale}


def _draw(title: str, values: list[Any], mark: Any, encoding: Any, height: int) -> None:
    # Data at the top of a specification would go through pandas, which is slow to load.
    layer = {"data": {"values": values}, "mark": mark, "encoding": encoding}
    st.vega_lite_chart(
        spec={"layer": [layer], "padding": {"bottom": 2}}, height=height, width="stretch", alt=title
    )
