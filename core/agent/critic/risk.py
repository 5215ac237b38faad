"""From measured sentences to a verdict: exact rules, and two small logistic models.

The first model gives each sentence a risk, and the second judges the answer from those. Run
`python -m core.agent.critic FILE` to refit them after changing what is measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import exp, hypot, log, log1p
from pathlib import Path

from pydantic import BaseModel

from core.agent.critic.support import Support
from core.types.events import Grounding

WEIGHTS_PATH = Path(__file__).parent / "weights.json"

# An answer with so few terms is a chat reply. The models were fitted on paragraphs, in which a
# new word or two mean little; here they may be the whole claim.
_SHORT_ANSWER_TERMS = 20
_WORTH_MARKING = 0.2

Features = dict[str, float]


@dataclass(frozen=True)
class Claim:
    sentence: str
    support: Support


@dataclass(frozen=True)
class MeasuredAnswer:
    claims: Sequence[Claim]
    is_summary: bool


class RiskModel(BaseModel):
    sentence: Features
    answer: Features

    def verdict(self, answer: MeasuredAnswer) -> Grounding:
        supports = [claim.support for claim in answer.claims]
        terms = sum(support.terms for support in supports)
        marked = [_has_wrong_detail(support) for support in supports]
        if terms <= _SHORT_ANSWER_TERMS:
            marked = [_is_plainly_new(support, len(supports) == 1) for support in supports]
            score = 1 - 0.5 * sum(support.new_terms for support in supports) / (terms + 1)
        else:
            risks = self.risks(answer)
            score = 1 - _chance(self.answer, answer_features(answer, risks))
            if round(score, 3) < 0.5:
                bar = min(max(risks), _WORTH_MARKING)
                marked = [wrong or risk >= bar for wrong, risk in zip(marked, risks, strict=True)]
        if any(marked):
            score = min(score, 0.1 + 0.4 * marked.count(False) / len(marked), 0.499)
        unsupported = [c.sentence for c, mark in zip(answer.claims, marked, strict=True) if mark]
        return Grounding(
            grounded=not any(marked), grounding=round(score, 3), unsupported=unsupported
        )

    def risks(self, answer: MeasuredAnswer) -> list[float]:
        return [_chance(self.sentence, sentence_features(c.support)) for c in answer.claims]


def sentence_features(support: Support) -> Features:
    return {
        "intercept": 1.0,
        "terms": log1p(support.terms),
        "new_terms": log1p(support.new_terms),
        "new_specifics": log1p(support.new_specifics),
        "longest_new_run": log1p(support.longest_new_run),
        "new_figures": min(support.new_figures, 1),
        "new_names": min(support.new_names, 1),
    }


def answer_features(answer: MeasuredAnswer, risks: Sequence[float]) -> Features:
    """Summaries have weights of their own, because they reword more than answers do."""
    kind = "summary" if answer.is_summary else "qa"
    return {
        f"{kind}_intercept": 1.0,
        f"{kind}_risk": log(hypot(0.02, *risks)),
        f"{kind}_new_specifics": log1p(sum(c.support.new_specifics for c in answer.claims)),
    }


@cache
def shipped_model() -> RiskModel:
    return RiskModel.model_validate_json(WEIGHTS_PATH.read_text())


def _chance(weights: Features, features: Features) -> float:
    logit = sum(weights.get(name, 0.0) * value for name, value in features.items())
    return 1 / (1 + exp(-max(logit, -50)))


def _has_wrong_detail(support: Support) -> bool:
    """A figure that the evidence lacks, or a new name in a sentence that otherwise repeats it."""
    swapped_name = 0 < support.new_terms <= support.new_names
    return bool(support.new_figures) or swapped_name


def _is_plainly_new(support: Support, alone: bool) -> bool:
    if support.new_figures or support.new_names or support.negated or support.misplaced:
        return True
    # A right figure carries a sentence, whatever words a tool's bare output is dressed in.
    mostly_new = support.new_terms > (support.own_terms + 3 * support.figures) / 2
    return support.replaced or (mostly_new and support.new_specifics >= (1 if alone else 2))
