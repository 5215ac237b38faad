"""Turns as JSON or CSV, with no more text than the viewer sees."""

import csv
import io
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

from sqlmodel import Session, col, select

from core.admin.insight.traces import Trace, first_answer
from core.admin.insight.turns import COLUMNS, Filters, conditions, shown
from core.admin.insight.viewer import Viewer
from core.store import turns
from core.store.turns import TurnRecord
from core.text.cells import never_a_formula

Format = Literal["json", "csv"]

_FIELDS = (*COLUMNS, "correction", "hidden")


def turns_as(viewer: Viewer, filters: Filters, form: Format) -> bytes:
    """Every turn that matches, without its events."""

    def write(session: Session) -> bytes:
        rows = _rows(session, viewer, filters)
        return _as_csv(rows) if form == "csv" else _as_json(list(rows))

    if viewer.revealed:
        viewer.record("exported", "turns")
    return viewer.db.run(write)


def trace_as_json(viewer: Viewer, trace: Trace) -> bytes:
    if viewer.revealed and not trace.steps_hidden:
        viewer.record("exported", trace.turn.ref, trace.turn.identity)
    events = [event.model_dump(mode="json") for event in trace.events]
    whole = _fields(trace.turn, trace.hidden, trace.answer)
    return _as_json(whole | {"events_hidden": trace.steps_hidden, "events": events})


def _rows(session: Session, viewer: Viewer, filters: Filters) -> Iterator[dict[str, Any]]:
    matching = select(TurnRecord).where(*conditions(session, viewer, filters))
    newest_first = matching.order_by(col(TurnRecord.created_at).desc())
    for turn in session.exec(newest_first.execution_options(yield_per=500)):
        seen = shown(viewer, turn)
        given = seen.turn.answer
        if turn.corrected and not seen.hidden:
            given = first_answer(turn, turns.events(session, turn.id))
        yield _fields(seen.turn, seen.hidden, given)


def _fields(turn: TurnRecord, hidden: bool, given: str) -> dict[str, Any]:
    """`answer` is the one that the scores and the feedback are about."""
    return {name: getattr(turn, name) for name in COLUMNS} | {
        "tools": [name for name in turn.tools.split(",") if name],
        "answer": given,
        "correction": turn.answer if turn.corrected else "",
        "hidden": hidden,
    }


def _as_json(value: object) -> bytes:
    text = json.dumps(value, default=datetime.isoformat, ensure_ascii=False, indent=2)
    return text.encode(errors="backslashreplace")


def _as_csv(rows: Iterator[dict[str, Any]]) -> bytes:
    sheet = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula behind one.
    writer = csv.DictWriter(sheet, _FIELDS, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return sheet.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses the encoding


def _cell(value: object) -> object:
    match value:
        case datetime():
            return value.isoformat()
        case dict():
            return json.dumps(value)
        case list():
            return _cell(" ".join(value))
        case str():
            return never_a_formula(value)
    return value
