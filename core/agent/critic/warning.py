"""Firm grounds for warning the asker. A low score alone only sends an answer to be reviewed."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from core.agent.critic.arithmetic import Arithmetic
from core.agent.critic.claims import claim_in
from core.agent.critic.figures import Figure, figures_in
from core.agent.critic.support import Source, terms_in
from core.agent.critic.vocabulary import GENERAL
from core.text.sentences import whole_sentences

# Up to this many terms, a detail that the evidence lacks is much of the answer. In a longer one,
# it is as often common knowledge, so it counts only if it stands where the evidence has another.
_SHORT_TERMS = 30
_FOREIGN_SHARE = 0.6
_FOREIGN_TERMS = 3
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_OF_ITSELF = re.compile(r"(?:\w+, )?(?:I|I'\w+)\b")


def has_firm_grounds(
    source: Source, question: str, answer: str, evidence: Sequence[str], same_language: bool
) -> bool:
    """A figure or name that is not in the evidence nor follows from it, or a foreign answer."""
    claims = [claim_in(sentence) for sentence in whole_sentences(_CODE.sub("\n", answer))]
    terms = [term for claim in claims for term in terms_in(claim)]
    arithmetic = Arithmetic(question, answer, evidence)
    is_short = len(terms) <= _SHORT_TERMS or not same_language
    if _has_wrong_figure(source, arithmetic, claims, is_short):
        return True
    if not same_language:  # words can't be compared across languages, but figures can
        return False
    return _has_wrong_name(source, claims, terms) or _is_foreign(source, claims)


def _has_wrong_figure(
    source: Source, arithmetic: Arithmetic, claims: Sequence[str], is_short: bool
) -> bool:
    stated = [(claim, figure) for claim in claims for figure in figures_in(claim)]
    new = [(claim, figure) for claim, figure in stated if source.lacks(figure)]
    sound = [figure for _, figure in stated if not source.lacks(figure)]

    @lru_cache(maxsize=1)  # a table or a list is one claim with hundreds of figures
    def results(claim: str, known: int) -> set[float]:
        return arithmetic.results(claim, sound[:known], source.figures_near(claim))

    for claim, figure in list(new):
        if _follows(figure, results(claim, len(sound))):
            sound.append(figure)
            new.remove((claim, figure))
    if any(is_short or figure.is_price for _, figure in new):
        return True
    by_claim = groupby(new, key=lambda stated: stated[0])
    return any(source.displaces((one for _, one in group), claim) for claim, group in by_claim)


def _follows(figure: Figure, results: set[float]) -> bool:
    if figure.is_time:
        return False
    # Among many results, one would round to any small whole number.
    slack = figure.tolerance if figure.tolerance != 0.5 or figure.is_percentage else 1e-6
    return any(abs(abs(value) - result) <= slack for value in figure.values for result in results)


def _has_wrong_name(source: Source, claims: Sequence[str], terms: Sequence[str]) -> bool:
    return any(
        len(terms) <= _SHORT_TERMS or source.replaces_name(name, claim, set(terms))
        for claim in claims
        for name in source.new_names(claim)
    )


def _is_foreign(source: Source, claims: Sequence[str]) -> bool:
    about_the_world = [claim for claim in claims if not _OF_ITSELF.match(claim)]
    terms = {term for claim in about_the_world for term in terms_in(claim)} - GENERAL
    new = sum(not source.knows(term) for term in terms)
    return new >= _FOREIGN_TERMS and new / len(terms) >= _FOREIGN_SHARE
