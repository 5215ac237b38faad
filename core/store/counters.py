"""Running totals for metrics. They are shared by all processes, and outlive the turns counted."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Executable
from sqlmodel import Field, Session, SQLModel, col, select

from core.store.engine import Prepared, insert


class Counter(SQLModel, table=True):
    name: str = Field(primary_key=True)
    labels: str = Field(primary_key=True)  # a JSON list, which holds nobody's words
    value: float


class Count(NamedTuple):
    name: str
    labels: tuple[str, ...]
    amount: float = 1


def add(session: Session, counts: Iterable[Count]) -> None:
    totals: dict[tuple[str, str], float] = {}
    for count in counts:
        key = (count.name, json.dumps(count.labels))
        totals[key] = totals.get(key, 0) + count.amount
    # In a fixed order, so that two transactions never wait for each other's rows.
    if rows := [
        {"name": n, "labels": labels, "value": v} for (n, labels), v in sorted(totals.items())
    ]:
        _add(session, *rows)


@Prepared
def _add(session: Session) -> Executable:
    new = insert(session, Counter)
    total = {"value": Counter.value + new.excluded["value"]}
    return new.on_conflict_do_update(index_elements=["name", "labels"], set_=total)


def totals(session: Session) -> list[Count]:
    rows = session.exec(select(Counter).order_by(col(Counter.name), col(Counter.labels)))
    return [Count(row.name, tuple(json.loads(row.labels)), row.value) for row in rows]
