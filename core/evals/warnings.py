"""How often the check warns of people's right answers, and of two kinds of wrong ones."""

import random
import re
from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from core.agent.critic.grounding import check

_FIGURE = re.compile(r"(?<![\w.,\[])\d{2,4}(?![\w\]]|[.,]\d)")


class Answered(BaseModel):
    said: list[str]
    answer: str
    passages: list[str]


class WarningReport(BaseModel):
    """Shares warned of. None where no row could be tried."""

    right: float | None
    another_questions: float | None
    changed_figure: float | None


def evaluate_warnings(rows: Sequence[Answered]) -> WarningReport:
    rows, chance = [row for row in rows if row.passages], random.Random(0)
    others = zip(rows, [*rows[len(rows) // 2 :], *rows[: len(rows) // 2]], strict=True)
    return WarningReport(
        right=_share_warned([(row, row.answer) for row in rows]),
        another_questions=_share_warned([(a, b.answer) for a, b in others if a is not b]),
        changed_figure=_share_warned([(r, text) for r in rows if (text := _changed(r, chance))]),
    )


def _changed(row: Answered, chance: random.Random) -> str:
    """The answer, with one of the figures that it took from its passages made wrong."""
    known = " ".join([row.said[-1], *row.passages])
    if not (taken := [found for found in _FIGURE.finditer(row.answer) if found[0] in known]):
        return ""
    found = chance.choice(taken)
    wrong = int(found[0]) + chance.randint(1, 40)
    while str(wrong) in known:
        wrong += 1
    return f"{row.answer[: found.start()]}{wrong}{row.answer[found.end() :]}"


def _share_warned(cases: Sequence[tuple[Answered, str]]) -> float | None:
    warned = [check(row.said[-1], answer, row.passages).warn for row, answer in cases]
    return fmean(warned) if warned else None
