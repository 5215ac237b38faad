"""Figures that the evidence does not state, but that follow from it by simple arithmetic."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, product
from statistics import fmean

from core.agent.critic.figures import Figure, figures_in
from core.plugin.tool_context import ToolError
from core.text.words import fold
from core.tools.calculator.parser import evaluate

_MAX_OPERANDS = 30
_MAX_NAMED_CELLS = 6
# Without one of these, two figures that happen to add up to a third are a coincidence.
_COMPARES = re.compile(
    r"\b(?:more|less|fewer|extra|additional|total|together|combined|sum|in all|difference|left"
    r"|remain\w*|\w+er than|longer|shorter|cheaper|higher|lower|later|earlier|apart|sav\w+|times"
    r"|increase\w*|decrease\w*|rose|fell|grew|up|down|average|each|per|above|below"
    r"|discount\w*)\b|[=×]",
    re.IGNORECASE,
)
# What words of the question or the claim bring into a sum.
_FACTORS = {
    "year": (12, 52, 365, 4),
    "annual": (12,),
    "quarter": (3, 4),
    "week": (5, 7),
    "hour": (24, 60),
    "half|halve|double|twice|round.trip|and back|both ways": (2,),
}
# A sum that is written out, with a word or two after its figures: "(140 + 9) euros × 3 nights".
_OPERAND = r"\({0,3}[$€£]?\d[\d,.]{0,20}%?\){0,3}(?: ?[^\W\d]{2,20}){0,2}\){0,3}"
_WORKING = re.compile(rf"{_OPERAND}(?: ?[-+−×x/÷] ?{_OPERAND}){{1,20}}")
_UNITS = re.compile(r"[^\W\d]{2,}|[$€£,]|\.(?!\d)")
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
        results |= set(_worked_out(claim))
        quantities = [*self._asked, *(a * b for a, b in combinations(self._asked[-3:], 2))]
        rates = list(product(quantities, [*own, *nearby]))  # 12 seats at $15, for 6 months
        results |= {value for a, b in rates for value in (a * b, a * b / 100, a / b)}
        if _COMPARES.search(claim):
            pairs = list(combinations({*self._asked, *own, *nearby}, 2))
            results |= {value for a, b in pairs for value in _combined(a, b)}
            if re.search(r"%|per ?cent", claim):
                results |= {value for a, b in pairs for value in _percentages(a, b)}
            results |= {sum(own), fmean(own)} if own else set()
        said = f"{claim} {self._question}".lower()
        for n in (n for words, ns in _FACTORS.items() if re.search(words, said) for n in ns):
            results |= {value for a in (*own, *self._asked) for value in (a * n, a / n)}
            results |= {value for a, b in rates for value in (a * b * n, a * b / n)}
            if re.search(rf"(?:[×/÷]|\bx) ?{n}\b|\b{n}(?: \w+)? ?(?:×|x\b)", claim):
                results.add(n)
        return results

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
        yield from (x / y, x * (1 + y / 100), x * (1 - y / 100))


def _percentages(a: float, b: float) -> Iterator[float]:
    for x, y in ((a, b), (b, a)):
        yield from (100 * x / y, 100 * abs(x - y) / y)


def _worked_out(claim: str) -> Iterator[float]:
    """The values of its written sums. Their operands are checked as any figure is."""
    for working in _WORKING.findall(claim):
        if re.search(r"[+×÷]|\bx\b|\dx|\s[-−/]\s", working):  # not a range, nor a date
            bare = _UNITS.sub("", working).replace("x", "×")
            missing = bare.count("(") - bare.count(")")
            with suppress(ToolError, ArithmeticError):
                yield abs(float(evaluate("(" * -missing + bare + ")" * missing)))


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
