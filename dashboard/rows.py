"""A list of turns, each of which opens its trace."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from core.admin.insight.turns import Shown
from core.store.turns import TurnRecord
from dashboard import text

TRACES = "views/traces.py"


def show_turns(rows: Sequence[Shown], group: str = "") -> None:
    with st.container(gap=None):
        for row in rows:
            turn = row.turn
            with st.container(key=f"row-{group}{turn.id}", gap=None):
                title = text.block("", _question(row), text.quiet(*origin(turn)))
                took = text.quiet(text.duration(turn.latency_ms))
                text.show(text.block("turn", title, text.block("", *tags(turn)), took))
                st.page_link(TRACES, label=f"Open {turn.id}", query_params={"turn": turn.id})


def origin(turn: TurnRecord) -> list[str]:
    place = f"#{turn.place_name}" if turn.place_name else ""
    return [text.when(turn.created_at), turn.name or turn.identity, turn.platform, place]


def tags(turn: TurnRecord) -> list[Markup]:
    found = [text.tag(name) for name in turn.tools.split(",") if name][:3]
    if turn.status != "done":
        found.append(text.tag(turn.status, "poor" if turn.status == "failed" else "accent"))
    if turn.unanswered:
        found.append(text.tag("unanswered", "fair"))
    if turn.unsupported:
        found.append(text.tag("unsupported", "poor"))
    if turn.corrected:
        found.append(text.tag("corrected", "accent"))
    if turn.feedback:
        found.append(
            text.tag("liked", "good") if turn.feedback > 0 else text.tag("disliked", "poor")
        )
    if turn.score is not None:
        found.append(text.tag(f"score {turn.score:.0%}", text.tone_of(turn.score)))
    return found


def _question(row: Shown) -> Markup:
    if row.turn.erased or row.hidden:
        return text.block("withheld", "Forgotten" if row.turn.erased else "Private")
    return text.block("", row.turn.question[:200] or "(no text)")
