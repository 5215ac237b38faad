"""How well the model-free check tells grounded answers from ungrounded ones."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median

from pydantic import BaseModel

from core.agent.critic.fitting import LabelledCase, fit
from core.agent.critic.grounding import measure
from core.agent.critic.risk import MeasuredAnswer, RiskModel, shipped_model
from core.base.errors import CorvidError
from core.text.jsonl import read_jsonl

_FOLDS = 5
_ROWS_TO_FIT = 100


class KindReport(BaseModel):
    """Balanced accuracies are None where the rows do not hold both verdicts."""

    rows: int
    unchecked: int  # these count as wrong
    cross_validated: float | None  # refitted without the row's evidence; None for a small file
    shipped: float | None  # means nothing on the file that the shipped weights were fitted on


class GroundingReport(BaseModel):
    kinds: dict[str, KindReport]
    p50_ms: float
    max_ms: float


def evaluate_grounding(path: Path) -> GroundingReport:
    cases = read_jsonl(path, LabelledCase)
    if not cases:
        raise CorvidError(f"{path} has no rows.")
    answers, shipped, seconds = [], [], []
    for case in cases:
        started = time.perf_counter()
        answers.append(measure(case.question, case.answer, case.evidence))
        shipped.append(_grounded(shipped_model(), answers[-1]))
        seconds.append(time.perf_counter() - started)
    held_out = _cross_validate(cases, answers)
    kinds = {
        kind: KindReport(
            rows=sum(case.kind == kind for case in cases),
            unchecked=sum(
                c.kind == kind and a is None for c, a in zip(cases, answers, strict=True)
            ),
            cross_validated=_balanced_accuracy(cases, held_out, kind) if held_out else None,
            shipped=_balanced_accuracy(cases, shipped, kind),
        )
        for kind in sorted({case.kind for case in cases})
    }
    return GroundingReport(kinds=kinds, p50_ms=median(seconds) * 1000, max_ms=max(seconds) * 1000)


def _cross_validate(
    cases: Sequence[LabelledCase], answers: Sequence[MeasuredAnswer | None]
) -> list[bool | None]:
    """Answers to the same evidence share a fold, or the fit would have seen their subject."""
    groups = {key: n for n, key in enumerate(dict.fromkeys(tuple(c.evidence) for c in cases))}
    if len(cases) < _ROWS_TO_FIT or len(groups) < _FOLDS:
        return []
    folds = [groups[tuple(case.evidence)] % _FOLDS for case in cases]
    rows = list(zip(cases, answers, folds, strict=True))
    models = [
        fit([(case, answer) for case, answer, fold in rows if answer and fold != left_out])
        for left_out in range(_FOLDS)
    ]
    return [_grounded(models[fold], answer) for _, answer, fold in rows]


def _grounded(model: RiskModel, answer: MeasuredAnswer | None) -> bool | None:
    return model.verdict(answer).grounded if answer else None


def _balanced_accuracy(
    cases: Sequence[LabelledCase], verdicts: Sequence[bool | None], kind: str
) -> float | None:
    pairs = [(c.grounded, v) for c, v in zip(cases, verdicts, strict=True) if c.kind == kind]
    sides = [[said is truth for truth, said in pairs if truth is side] for side in (True, False)]
    return fmean(map(fmean, sides)) if all(sides) else None
