"""Paging, rounding and text search, in SQL that both databases run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import (
    ColumnElement,
    Integer,
    Select,
    SQLColumnExpression,
    cast,
    func,
    select,
)
from sqlmodel import Session

from core.store.engine import is_postgresql

Row = TypeVar("Row")

PAGE_SIZE = 25
MAX_SEARCH_CHARACTERS = 200


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    total: int

    @property
    def pages(self) -> int:
        return pages_of(self.total)


def pages_of(total: int) -> int:
    return max(1, -(-total // PAGE_SIZE))


def paged(
    session: Session, rows: Select[*tuple[Any, ...]], page: int, shape: Callable[..., Row]
) -> Page[Row]:
    """A page past the end is the last one. `shape` takes the columns of a row."""
    counting = select(func.count()).select_from(rows.order_by(None).subquery())
    total = session.execute(counting).scalar_one()
    some = rows.offset((min(page, pages_of(total)) - 1) * PAGE_SIZE).limit(PAGE_SIZE)
    return Page([shape(*row) for row in session.execute(some)], total)


def whole(session: Session, number: Any) -> ColumnElement[int]:
    """Rounded down. The number must not be negative."""
    return cast(func.floor(number) if is_postgresql(session) else number, Integer)


def search_words(text: str) -> list[str]:
    return text[:MAX_SEARCH_CHARACTERS].replace("\0", " ").split()


def contains(session: Session, column: SQLColumnExpression[str], word: str) -> ColumnElement[bool]:
    """Whatever its case, and with no character of `word` a wildcard."""
    pattern = "%" + re.sub(r"[%_/]", r"/\g<0>", word) + "%"
    if is_postgresql(session):
        return column.ilike(pattern, escape="/")
    if word.isascii():
        return column.like(pattern, escape="/")
    # SQLite's LIKE knows the case of ASCII letters alone.
    return column.bool_op("GLOB")(f"*{''.join(map(_any_case, word))}*")


def _any_case(character: str) -> str:
    forms = {form for form in (character, character.lower(), character.upper()) if len(form) == 1}
    return f"[{''.join(forms)}]" if len(forms) > 1 or character in "*?[" else character
