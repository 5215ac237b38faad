"""The model-free check of an answer against its evidence."""

import asyncio
import re
from collections.abc import Sequence

from core.agent.critic.claims import claim_in
from core.agent.critic.risk import Claim, MeasuredAnswer, shipped_model
from core.agent.critic.support import Source
from core.agent.critic.warning import has_firm_grounds
from core.text.language import ENGLISH, language_of
from core.text.sentences import whole_sentences
from core.types.events import Grounding

# Past these, the check would hold up the reply. No prompt or answer comes near them.
MAX_EVIDENCE_CHARACTERS = 400_000
MAX_ANSWER_CHARACTERS = 50_000

_ASKS_FOR_SUMMARY = re.compile(r"\b(?:summar|tl;?dr|recap|gist)", re.IGNORECASE)


async def ground(
    question: str, answer: str, evidence: Sequence[str], earlier: str = ""
) -> Grounding:
    """Score the answer, mark its unsupported sentences and decide on a warning."""
    return await asyncio.to_thread(check, question, answer, evidence, earlier)


def check(question: str, answer: str, evidence: Sequence[str], earlier: str = "") -> Grounding:
    """What was said `earlier` in the conversation is no evidence, but repeating it is no alarm."""
    if not (evidence := _checkable(question, answer, evidence)):
        return Grounding()
    source = Source(question, evidence)
    measured = _measure(source, question, answer, evidence)
    verdict = shipped_model().verdict(measured) if measured else Grounding()
    if not verdict.grounded:
        known = [*evidence, earlier[-MAX_EVIDENCE_CHARACTERS:]] if earlier else evidence
        source = Source(question, known) if earlier else source
        verdict.warn = has_firm_grounds(source, question, answer, known, measured is not None)
    return verdict


def measure(question: str, answer: str, evidence: Sequence[str]) -> MeasuredAnswer | None:
    """Each sentence that claims something, measured. None if the answer cannot be checked."""
    evidence = _checkable(question, answer, evidence)
    return _measure(Source(question, evidence), question, answer, evidence) if evidence else None


def _checkable(question: str, answer: str, evidence: Sequence[str]) -> list[str]:
    too_long = (
        len(answer) > MAX_ANSWER_CHARACTERS
        or len(question) + sum(map(len, evidence)) > MAX_EVIDENCE_CHARACTERS
    )
    return [] if too_long or not answer.strip() else [text for text in evidence if text.strip()]


def _measure(
    source: Source, question: str, answer: str, evidence: Sequence[str]
) -> MeasuredAnswer | None:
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
