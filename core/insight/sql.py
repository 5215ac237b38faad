"""The SQL in which the two databases differ, for time series and text search."""

import re
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Integer, cast, func, literal_column
from sqlmodel import Session

from core.store.engine import is_postgresql

MAX_SEARCH_CHARACTERS = 200

_JULIAN_DAY_OF_1970 = 2440587.5


def whole(session: Session, number: Any) -> ColumnElement[int]:
    """Rounded down. The number must not be negative."""
    return cast(func.floor(number) if is_postgresql(session) else number, Integer)


def bucket(session: Session, moment: Any, start: datetime, width: timedelta) -> ColumnElement[int]:
    """How many whole widths after `start` a moment is."""
    if is_postgresql(session):
        seconds = func.date_part(literal_column("'epoch'"), moment)
    else:
        # Half a millisecond outweighs the rounding of a Julian day.
        seconds = (func.julianday(moment) - _JULIAN_DAY_OF_1970) * 86400 + 0.0005
    return whole(session, (seconds - start.timestamp()) * (1 / width.total_seconds()))


def search_words(text: str) -> list[str]:
    return text[:MAX_SEARCH_CHARACTERS].replace("\0", " ").split()


def contains(session: Session, column: Any, word: str) -> ColumnElement[bool]:
    """Whatever its case, and with no character of `word` a wildcard."""
    pattern = "%" + re.sub(r"[%_/]", r"/\g<0>", word) + "%"
    condition: ColumnElement[bool]
    if is_postgresql(session):
        condition = column.ilike(pattern, escape="/")
    elif word.isascii():
        condition = column.like(pattern, escape="/")
    else:  # SQLite's LIKE knows the case of ASCII letters alone
        condition = column.op("GLOB", is_comparison=True)(f"*{''.join(map(_any_case, word))}*")
    return condition


def _any_case(character: str) -> str:
    forms = {form for form in (character, character.lower(), character.upper()) if len(form) == 1}
    return f"[{''.join(forms)}]" if len(forms) > 1 or character in "*?[" else character
