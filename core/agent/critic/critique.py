"""What the `reflection` model is asked, and what follows from its scores."""

from statistics import fmean
from typing import Literal

from pydantic import BaseModel, Field

from core.types.events import AXES, Confidence, Critique, Grounding, Issue


class Axis(BaseModel):
    reason: str
    score: float = Field(ge=0, le=1)


class Fault(BaseModel):
    severity: Literal["low", "medium", "high"]
    text: str


class Scores(BaseModel):
    grounding: Axis
    completeness: Axis
    specificity: Axis
    redundancy: Axis
    faithfulness: Axis
    issues: list[Fault]

    def critique(self) -> Critique:
        axes: dict[str, Axis] = {name: getattr(self, name) for name in AXES}
        return Critique(
            scores={name: axis.score for name, axis in axes.items()},
            reasons={name: axis.reason for name, axis in axes.items()},
            issues=[Issue(severity=i.severity, text=i.text) for i in self.issues if i.text.strip()],
        )


def mean_score(critique: Critique) -> float:
    return round(fmean(critique.scores.values()), 6)


def truth_score(critique: Critique) -> float:
    return min(critique.scores["grounding"], critique.scores["faithfulness"])


def serious_issues(critique: Critique | None) -> list[str]:
    return [issue.text for issue in critique.issues if issue.severity == "high"] if critique else []


def confidence_of(critique: Critique, grounding: Grounding) -> Confidence:
    """Good style cannot make up for a false claim, so the two axes about truth set a ceiling."""
    level = min(mean_score(critique), truth_score(critique))
    doubted = grounding.grounded is False
    if serious_issues(critique) or level < (0.7 if doubted else 0.5):
        return "low"
    return "high" if level >= 0.8 and not doubted else "medium"
