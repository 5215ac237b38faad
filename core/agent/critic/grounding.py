"""The model-free check of an answer against its evidence."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from core.agent.critic.risk import Claim, RiskModel, shipped_model
from core.agent.critic.sentences import claim_in, split_sentences
from core.agent.critic.support import Source
from core.agent.language import ENGLISH, language_of
from core.events import Grounding

if TYPE_CHECKING:
    from core.services import Services

# Past these, the check would hold up the reply. No prompt or answer comes near them.
MAX_EVIDENCE_CHARACTERS = 1_000_000
MAX_ANSWER_CHARACTERS = 100_000


async def ground(
    services: "Services", question: str, answer: str, evidence: Sequence[str]
) -> Grounding:
    """Score the answer and mark its unsupported sentences, or leave it unchecked."""
    return await asyncio.to_thread(check, question, answer, evidence)


def check(question: str, answer: str, evidence: Sequence[str]) -> Grounding:
    return verdict(claims_of(question, answer, evidence), shipped_model())


def claims_of(question: str, answer: str, evidence: Sequence[str]) -> list[Claim] | None:
    """Each sentence that claims something, measured. None if the answer cannot be checked."""
    evidence = [text for text in evidence if text.strip()]
    too_long = (
        len(answer) > MAX_ANSWER_CHARACTERS
        or len(question) + sum(map(len, evidence)) > MAX_EVIDENCE_CHARACTERS
    )
    if not evidence or not answer.strip() or too_long:
        return None
    source = Source(question, evidence)
    claims = [Claim(text, source.support(claim_in(text))) for text in split_sentences(answer)]
    claims = [claim for claim in claims if claim.support.terms or claim.support.figures]
    return None if _in_other_language(answer, evidence, claims) else claims


def verdict(claims: Sequence[Claim] | None, model: RiskModel) -> Grounding:
    if claims is None:
        return Grounding()
    risks = model.risks(claims)
    grounding = round(model.grounding(risks), 3)
    if grounding >= 0.5:
        return Grounding(grounded=True, grounding=grounding)
    bar = min(max(risks), model.threshold)
    marked = [claim.sentence for claim, risk in zip(claims, risks, strict=True) if risk >= bar]
    return Grounding(grounded=False, grounding=grounding, unsupported=marked)


def _in_other_language(answer: str, evidence: Sequence[str], claims: Sequence[Claim]) -> bool:
    terms = sum(claim.support.terms for claim in claims)
    if sum(claim.support.new_terms for claim in claims) <= terms / 4:
        return False  # whatever the languages seem to be, the words match
    spoken = language_of(answer)
    written = {language_of(text) for text in evidence}
    if spoken is None:
        return written.isdisjoint({ENGLISH, None})
    # Text with no sign of a language is mostly a tool's output, which is English.
    return spoken not in (written - {None} or {ENGLISH})
