"""How likely each sentence is to be unsupported: exact rules, then a small logistic model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import exp, log1p
from pathlib import Path

from pydantic import BaseModel

from core.agent.critic.support import Support

WEIGHTS_PATH = Path(__file__).parent / "weights.json"

_CERTAIN = 0.9
# An answer with so few terms is a chat reply, where one new word is the whole claim.
_SHORT_ANSWER_TERMS = 20


@dataclass(frozen=True)
class Claim:
    sentence: str
    support: Support


class RiskModel(BaseModel):
    weights: dict[str, float]
    threshold: float  # the risk from which an answer counts as ungrounded

    def risks(self, claims: Sequence[Claim]) -> list[float]:
        short = sum(claim.support.terms for claim in claims) <= _SHORT_ANSWER_TERMS
        return [self._risk(claim.support, short) for claim in claims]

    def grounding(self, risks: Sequence[float]) -> float:
        """From 0 to 1, scaled so that 0.5 is the threshold."""
        worst = max(risks, default=0.0)
        if worst <= self.threshold:
            return 1 - 0.5 * worst / self.threshold
        return 0.499 * (1 - worst) / (1 - self.threshold)

    def _risk(self, support: Support, short: bool) -> float:
        if support.new_figures or (short and _is_plainly_new(support)):
            return _CERTAIN
        logit = sum(self.weights[name] * value for name, value in features(support).items())
        risk = 1 / (1 + exp(-logit))
        return min(risk, self.threshold / 2) if short else risk


def features(support: Support) -> dict[str, float]:
    return {
        "intercept": 1.0,
        "terms": log1p(support.terms),
        "new_terms": log1p(support.new_terms),
        "longest_new_run": log1p(support.longest_new_run),
        "new_pairs": support.new_pairs,
        "scattered": support.scattered,
        "far_apart": support.far_apart,
        "new_figures": min(support.new_figures, 1),
        "new_names": min(support.new_names, 1),
    }


@cache
def shipped_model() -> RiskModel:
    return RiskModel.model_validate_json(WEIGHTS_PATH.read_text())


def _is_plainly_new(support: Support) -> bool:
    # A right figure carries a sentence, whatever words a tool's bare output is dressed in.
    mostly_new = support.new_terms > (support.own_terms + 3 * support.figures) / 2
    return bool(support.new_names or support.negated or mostly_new)
