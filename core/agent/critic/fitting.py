"""Fits the grounding check's weights to labelled answers."""

from collections.abc import Sequence

import numpy as np

from core.agent.critic.cases import Case
from core.agent.critic.risk import (
    Features,
    MeasuredAnswer,
    RiskModel,
    answer_features,
    sentence_features,
)

_NEWTON_STEPS = 15
_SHORTEST_OVERLAP = 3


class LabelledCase(Case):
    grounded: bool
    unsupported: tuple[str, ...] = ()  # spans of the answer
    kind: str = "all"


def fit(rows: Sequence[tuple[LabelledCase, MeasuredAnswer]]) -> RiskModel:
    sentences = [
        (sentence_features(claim.support), _is_unsupported(case, claim.sentence), 1.0)
        for case, answer in rows
        for claim in answer.claims
    ]
    model = RiskModel(sentence=_logistic(sentences), answer={})
    # Each verdict gets half the weight, so that 0.5 is the threshold of best balanced accuracy.
    share = float(np.mean([case.grounded for case, _ in rows])) if rows else 0.5
    answers = [
        (
            answer_features(answer, model.risks(answer)),
            not case.grounded,
            0.5 / (share if case.grounded else 1 - share),
        )
        for case, answer in rows
    ]
    return RiskModel(sentence=model.sentence, answer=_logistic(answers))


def _is_unsupported(case: LabelledCase, sentence: str) -> bool:
    if not case.unsupported:
        return not case.grounded
    start = case.answer.find(sentence)
    spans = [(case.answer.find(span), len(span)) for span in case.unsupported]
    return any(
        min(start + len(sentence), begin + length) - max(start, begin) >= _SHORTEST_OVERLAP
        for begin, length in spans
        if begin >= 0
    )


def _logistic(samples: Sequence[tuple[Features, bool, float]]) -> Features:
    """Ridge-penalised logistic regression on (features, outcome, weight), by Newton's method."""
    if not samples:
        return {}
    names = sorted({name for features, _, _ in samples for name in features})
    inputs = np.array([[features.get(name, 0.0) for name in names] for features, _, _ in samples])
    outcomes, shares = np.array([sample[1:] for sample in samples], float).T
    penalty = np.diag([0.01 if name.endswith("intercept") else 1.0 for name in names])
    weights = np.zeros(len(names))
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-np.clip(inputs @ weights, -30, 30)))
        gradient = inputs.T @ (shares * (chances - outcomes)) + penalty @ weights
        curvature = (inputs.T * shares * chances * (1 - chances)) @ inputs + penalty
        weights -= np.linalg.solve(curvature, gradient)
    return dict(zip(names, weights.round(3).tolist(), strict=True))
