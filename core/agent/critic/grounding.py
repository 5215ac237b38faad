"""The model-free check of an answer against its evidence."""

import asyncio
import re
from collections.abc import Sequence

from core.agent.critic.claims import claim_in
from core.agent.critic.risk import Claim, MeasuredAnswer, shipped_model
from core.agent.critic.support import Source
from core.text.language import ENGLISH, language_of
from core.text.sentences import whole_sentences
from core.types.events import Grounding

# Past these, the check would hold up the reply. No prompt or answer comes near them.
MAX_EVIDENCE_CHARACTERS = 400_000
MAX_ANSWER_CHARACTERS = 50_000

_ASKS_FOR_SUMMARY = re.compile(r"\b(?:summar|tl;?dr|recap|gist)", re.IGNORECASE)


async def ground(question: str, answer: str, evidence: Sequence[str]) -> Grounding:
    """Score the answer and mark its unsupported sentences, or leave it unchecked."""
    return await asyncio.to_thread(check, question, answer, evidence)


def check(question: str, answer: str, evidence: Sequence[str]) -> Grounding:
    measured = measure(question, answer, evidence)
    return shipped_model().verdict(measured) if measured else Grounding()


def measure(question: str, answer: str, evidence: Sequence[str]) -> MeasuredAnswer | None:
    """Each sentence that claims something, measured. None if the answer cannot be checked."""
    evidence = [text for text in evidence if text.strip()]
    too_long = (
        len(answer) > MAX_ANSWER_CHARACTERS
        or len(question) + sum(map(len, evidence)) > MAX_EVIDENCE_CHARACTERS
    )
    if not evidence or not answer.strip() or too_long:
        return None
    source = Source(question, evidence)
    claims = [Claim(text, source.support(claim_in(text))) for text in whole_sentences(answer)]
    claims = [claim for claim in claims if claim.support.terms or claim.support.figures]
    if _in_other_language(answer, evidence, claims):
        return None
    return MeasuredAnswer(claims, is_summary=bool(_ASKS_FOR_SUMMARY.search(question)))


def _in_other_language(answer: str, evidence: Sequence[str], claims: Sequence[Claim]) -> bool:
    terms = sum(claim.support.terms for claim in claims)
    if sum(claim.support.new_terms for claim in claims) <= terms / 4:
        return False  # whatever the languages seem to be, the words match
    # Text with no sign of a language is mostly a tool's output, which is English.
    spoken = language_of(answer) or ENGLISH
    other = sum(len(text) for text in evidence if (language_of(text) or ENGLISH) != spoken)
    return other > sum(map(len, evidence)) / 3
