"""The figures of a run, and how it differs from another."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from core.store.evaluations import EvalResult


class Figures(BaseModel):
    name: str
    cases: int
    passed: int
    pass_rate: float
    tool_call_rate: float | None  # of the cases that expect a tool, those that called it
    tokens: int
    seconds: float


class Changes(BaseModel):
    fixed: list[str]
    broken: list[str]


def figures(name: str, results: Sequence[EvalResult]) -> Figures:
    called = [result.tool_called for result in results if result.tool_called is not None]
    return Figures(
        name=name,
        cases=len(results),
        passed=sum(result.passed for result in results),
        pass_rate=round(fmean(result.passed for result in results), 3),
        tool_call_rate=round(fmean(called), 3) if called else None,
        tokens=sum(result.tokens for result in results),
        seconds=round(sum(result.seconds for result in results), 1),
    )


def by_category(results: Sequence[EvalResult]) -> list[Figures]:
    names = dict.fromkeys(result.category for result in results)
    return [figures(name, [one for one in results if one.category == name]) for name in names]


def changes(before: Sequence[EvalResult], after: Sequence[EvalResult]) -> Changes:
    """Among the cases that both runs had."""
    earlier = {result.case_id: result.passed for result in before}
    flipped = [one for one in after if earlier.get(one.case_id, one.passed) != one.passed]
    return Changes(
        fixed=[result.case_id for result in flipped if result.passed],
        broken=[result.case_id for result in flipped if not result.passed],
    )
