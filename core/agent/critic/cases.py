"""The critic outside a turn: an answer and its evidence in, scores out."""

import asyncio
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from core.agent.critic.critique import Scores, confidence_of
from core.agent.critic.grounding import ground
from core.agent.critic.reviewing import (
    critique_request,
    wait_seconds,
    why_failed,
    why_off,
    with_critics_word,
)
from core.agent.deps import AgentDeps
from core.types.events import Confidence, Critique, Evidence, Grounding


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
    try:
        if reason := why_off(deps):
            return judgement.model_copy(update={"not_scored": reason})
        request = critique_request(case.question, case.answer, evidence, grounding, not evidence)
        async with asyncio.timeout(wait_seconds(deps)):
            scores, _ = await deps.models.structured(request, Scores)
    except Exception as error:
        judgement.not_scored = why_failed(error)
    else:
        judgement.critique = scores.critique()
        judgement.warn = (
            bool(evidence) and with_critics_word(deps, grounding, judgement.critique).warn
        )
        judgement.confidence = confidence_of(judgement.critique, grounding)
    return judgement
