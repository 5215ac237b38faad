"""Figures that the evidence does not state, but that follow from it by simple arithmetic."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from statistics import fmean

from core.agent.critic.figures import Figure, figures_in
from core.text.words import fold

_MAX_OPERANDS = 30
_MAX_NAMED_CELLS = 6
# Without one of these, two figures that happen to add up to a third are a coincidence.
_COMPARES = re.compile(
    r"\b(?:more|less|fewer|extra|additional|total|together|combined|sum|in all|difference|left"
    r"|remain\w*|\w+er than|longer|shorter|cheaper|higher|lower|later|earlier|apart|sav\w+|times"
    r"|increase\w*|decrease\w*|rose|fell|grew|up|down|average|each|per)\b|[=×]",
    re.IGNORECASE,
)
_CONVERSIONS = {"year": (12, 52, 365, 4), "annual": (12,), "week": (5, 7), "hour": (24, 60)}
_LIST_ITEM = re.compile(r"^\s*(?:[-*•]|\d+[.)]) ", re.MULTILINE)
_TOKEN = re.compile(r"[^\s.,;:!?()*]+")


class Arithmetic:
    def __init__(self, question: str, answer: str, evidence: Sequence[str]) -> None:
        self._question = question
        self._asked = _amounts(figures_in(question))[-_MAX_OPERANDS:]
        self._tables = [table for text in evidence if (table := _table_in(text))]
        self._list_lengths = [len(_LIST_ITEM.findall(text)) for text in (answer, *evidence)]

    def results(self, claim: str, shown: Iterable[Figure], near: Iterable[Figure]) -> set[float]:
        """What may be worked out from the answer's sound figures, and the evidence's `near` it."""
        own, nearby = _amounts(shown)[-_MAX_OPERANDS:], _amounts(near)[:_MAX_OPERANDS]
        results = {*map(float, self._list_lengths), *self._from_tables(claim)}
        rates = list(product(self._asked, [*own, *nearby]))  # 12 seats at $15
        results |= {value for a, b in rates for value in (a * b, a * b / 100, a / b)}
        if _COMPARES.search(claim):
            pairs = combinations({*self._asked, *own, *nearby}, 2)
            results |= {value for a, b in pairs for value in _combined(a, b)}
            results |= {sum(own), fmean(own)} if own else set()
        factors = [n for unit, ns in _CONVERSIONS.items() if unit in claim.lower() for n in ns]
        results |= {a * n for a in own for n in factors} | {a / n for a in own for n in factors}
        return results | {a * b * n for a, b in rates for n in factors}

    def _from_tables(self, claim: str) -> Iterator[float]:
        """Counts, sums and means of the rows that hold the cells which the claim names."""
        said = " ".join(["", *_TOKEN.findall(fold(f"{claim} {self._question}")), ""])
        for rows in self._tables:
            cells = dict.fromkeys(cell for row in rows for cell in row if cell)
            named = [cell for cell in cells if f" {cell} " in said][:_MAX_NAMED_CELLS]
            for wanted in ((), *combinations(named, 1), *combinations(named, 2)):
                chosen = [row for row in rows if all(cell in row for cell in wanted)]
                yield from (len(chosen), len(rows) - len(chosen), 100 * len(chosen) / len(rows))
                for column in zip(*chosen, strict=True):
                    yield len(set(column))
                    yield from _totals(column)


def _amounts(figures: Iterable[Figure]) -> list[float]:
    return [figure.values[0] for figure in figures if not figure.is_time and figure.values[0]]


def _combined(a: float, b: float) -> Iterator[float]:
    yield from (a + b, abs(a - b), a * b, a * b / 100)
    for x, y in ((a, b), (b, a)):
        yield from (x / y, 100 * x / y, 100 * abs(x - y) / y, x * (1 + y / 100), x * (1 - y / 100))


def _totals(column: Sequence[str]) -> Iterator[float]:
    if all(re.fullmatch(r"[$€£]?-?[\d,]{1,20}(?:\.\d+)?", cell) for cell in column):
        values = [float(re.sub(r"[^\d.-]", "", cell) or 0) for cell in column]
        yield from (sum(values), fmean(values))


def _table_in(text: str) -> list[list[str]]:
    """The rows under the header of a Markdown or CSV table."""
    lines = [line.strip().strip("|") for line in text.splitlines() if re.search(r"\w", line)]
    for delimiter in "|\t;,":
        held = [line[: csv.field_size_limit()] for line in lines if delimiter in line]
        parsed = (next(csv.reader([line], delimiter=delimiter)) for line in held)
        rows = [[fold(cell.strip()) for cell in row] for row in parsed]
        alike = [row for row in rows if len(row) == len(rows[len(rows) // 2])]
        if len(alike) > 2 and len(alike) >= 0.8 * len(rows):
            return [row for row in alike if row != alike[0]]
    return []
