"""The critic outside a turn: an answer and its evidence in, scores out."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from core.agent.critic.critique import Scores
from core.agent.critic.grounding import ground
from core.agent.critic.reviewing import criticise, why_failed, why_off
from core.agent.deps import AgentDeps
from core.types.events import Confidence, Critique, Evidence, Grounding
from core.types.llm import Request


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value or []


class Case(BaseModel):
    question: Annotated[str, BeforeValidator(lambda value: value or "")] = ""
    answer: str
    evidence: Annotated[list[str], BeforeValidator(_as_list)] = []


class Judgement(Grounding):
    critique: Critique | None = None
    confidence: Confidence | None = None
    not_scored: str | None = None  # why the model was wanted and gave no critique


async def judge(deps: AgentDeps, case: Case, use_model: bool) -> Judgement:
    grounding = await ground(case.question, case.answer, case.evidence)
    judgement = Judgement(**grounding.model_dump())
    if not use_model:
        return judgement
    evidence = [Evidence(kind="document", text=text) for text in case.evidence]
    if reason := why_off(deps):
        return judgement.model_copy(update={"not_scored": reason})

    async def ask(request: Request) -> Scores:
        return (await deps.models.structured(request, Scores))[0]

    try:
        asked = (case.question, case.answer, evidence, grounding)
        review = await criticise(deps, ask, *asked, direct=not evidence)
    except Exception as error:
        return judgement.model_copy(update={"not_scored": why_failed(error)})
    scored = review.grounding.model_dump()
    return Judgement(**scored, critique=review.critique, confidence=review.confidence)
