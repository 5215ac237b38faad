"""How well the evidence supports one sentence, as a few counts."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from core.agent.critic.claims import normalised
from core.agent.critic.figures import NUMBER_WORDS, Figure, Figures, figures_in
from core.agent.critic.vocabulary import FRAMING, GENERAL, SYNONYMS
from core.text.sentences import whole_sentences
from core.text.words import STOP_WORDS, fold, stem, words

_CAPITALISED = re.compile(r"(?<![\w'°])[^\W\d_a-z][^\W\d_]+")
_SPELLED_OUT = re.compile(r"\b(?!The )[A-Z][a-z]+(?: [A-Z][a-z]+){1,5}")
_OPENS_CLAUSE = re.compile(r"(?:^|[:\"“(|—–!.-])\W*$")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without|neither)\b|n't\b", re.IGNORECASE)
_NATIONALITY = re.compile(r"(?:ans?|ese|ish)$")
_ROOT_LETTERS = 5
_FEW_PLACES = 5


@dataclass(frozen=True)
class Support:
    terms: int  # words that carry meaning
    new_terms: int  # of those, how many neither the evidence nor the question has
    new_specifics: int  # the new terms that are not the stock of paraphrase
    own_terms: int  # how many the question does not have
    longest_new_run: int
    figures: int
    new_figures: int
    new_names: int
    misplaced: bool  # where the evidence says all this, it gives another figure
    replaced: bool  # it repeats a sentence of the evidence with one term swapped for another
    negated: bool  # it repeats a sentence of the evidence with the opposite sense


class Source:
    """The evidence and the question, indexed."""

    def __init__(self, question: str, evidence: Sequence[str]) -> None:
        text = normalised("\n".join(evidence), weekdays=True)
        question = normalised(question, weekdays=True)
        self._sentences = whole_sentences(text)
        self._terms = [set(terms_in(sentence)) for sentence in self._sentences]
        self._places: defaultdict[str, set[int]] = defaultdict(set)
        for place, terms in enumerate(self._terms):
            for term in terms:
                self._places[term].add(place)
        self._asked = set(terms_in(question))
        self._text = f"{text}\n{question}"
        sequence = [stem(word) for word in words(self._text)]
        self._known = {*sequence, *self._places, *self._asked}
        self._roots = {term[:_ROOT_LETTERS] for term in self._known if len(term) >= _ROOT_LETTERS}
        self._capitals = "".join(re.findall(r"\b[A-Z]", self._text))
        self._name_starts = {fold(start) for start in re.findall(r"\b[A-Z]\w{3}", self._text)}
        self._abbreviations = set(re.findall(r"\b[A-Z]{2,6}\b", self._text.replace(".", "")))
        self._figures = Figures(self._text)

    def support(self, claim: str) -> Support:
        terms = terms_in(claim)
        is_new = [not self.knows(term) for term in terms]
        known = [term for term in terms if term in self._places]
        hits = Counter(place for term in set(known) for place in self._places[term])
        closest, shared = min(hits.items(), key=lambda hit: (-hit[1], hit[0]), default=(0, 0))
        figures = figures_in(claim)
        return Support(
            terms=len(terms),
            new_terms=sum(is_new),
            new_specifics=sum(not self.knows(term) for term in set(terms) - GENERAL),
            own_terms=sum(term not in self._asked for term in terms),
            longest_new_run=max((len(list(run)) for new, run in groupby(is_new) if new), default=0),
            figures=len(figures),
            new_figures=sum(map(self.lacks, figures)),
            new_names=len(self.new_names(claim)),
            misplaced=not _NEGATION.search(claim) and self._misplaces(figures, terms),
            replaced=shared > 0 and self._replaces(terms, closest),
            negated=shared > 0 and self._negates(claim, set(terms), closest),
        )

    def lacks(self, figure: Figure) -> bool:
        is_checked = not figure.is_count or self._figures.have_rival(figure)
        return is_checked and not self._figures.support(figure)

    def figures_near(self, claim: str) -> list[Figure]:
        """Those of the sentences closest to the claim, or to the question."""
        places = self._closest({*terms_in(claim), *self._asked})
        few = range(len(self._sentences)) if len(self._sentences) <= _FEW_PLACES else places
        return [figure for place in few for figure in figures_in(self._sentences[place])]

    def displaces(self, figures: Iterable[Figure], claim: str) -> bool:
        """Whether the claim repeats the evidence but for such a figure, or omits one like it."""
        terms = set(terms_in(claim))
        if all(map(self.knows, terms)):
            return True
        used = {value for own in figures_in(claim) for value in own.values}
        near = (rival for at in self._closest(terms) for rival in figures_in(self._sentences[at]))
        omitted = [rival for rival in near if used.isdisjoint(rival.values)]
        return any(rival.is_like(figure) for figure in figures for rival in omitted)

    def replaces_name(self, name: str, claim: str, used: set[str]) -> bool:
        """Whether the claim repeats a sentence of the evidence, with this name for another."""
        terms = set(terms_in(claim))
        if sum(not self.knows(term) for term in terms) > len(self.new_names(claim)) + 1:
            return False
        beside = _neighbours(claim).get(name, set())
        return any(
            beside & theirs and not used.issuperset(terms_in(other))
            for place in self._closest(terms)[:2]
            for other, theirs in _neighbours(self._sentences[place]).items()
        )

    def _closest(self, terms: set[str]) -> list[int]:
        hits = Counter(place for term in terms for place in self._places.get(term, ()))
        return sorted(hits, key=lambda place: (-hits[place], place))[:_FEW_PLACES]

    def knows(self, term: str) -> bool:
        return term in self._known or term[:_ROOT_LETTERS] in self._roots

    def new_names(self, claim: str) -> set[str]:
        names = set()
        claim = _SPELLED_OUT.sub(self._unless_abbreviated, claim)
        for match in _CAPITALISED.finditer(claim):
            name = match[0]
            if not name[0].isupper() or self._known.issuperset(terms_in(name)):
                continue
            if name.isupper() and name in self._capitals:
                continue
            if _NATIONALITY.search(name) and fold(name)[:4] in self._name_starts:
                continue
            opens = _OPENS_CLAUSE.search(claim[max(0, match.start() - 4) : match.start()])
            is_subject = claim.startswith((" is ", " was "), match.end())
            if not opens or (is_subject and stem(fold(name)) not in GENERAL):
                names.add(fold(name))
        return names

    def _unless_abbreviated(self, match: re.Match[str]) -> str:
        """Drop "United Nations" where the evidence has "UN"."""
        initials = "".join(word[0] for word in match[0].split())
        return "it" if initials in self._abbreviations else match[0]

    def _misplaces(self, figures: Sequence[Figure], terms: Sequence[str]) -> bool:
        if not figures or not terms:
            return False
        places = set.intersection(*(self._places.get(term, set()) for term in terms))
        if len(places) > _FEW_PLACES:
            return False
        stated = Figures("\n".join(self._sentences[place] for place in places))
        return any(map(stated.have_rival, figures)) and not any(map(stated.support, figures))

    def _replaces(self, terms: Sequence[str], closest: int) -> bool:
        theirs = self._terms[closest]
        new = {term for term in terms if not self.knows(term)}
        left_out = theirs - set(terms) - self._asked
        return len(new) == len(left_out) == 1 and not new <= GENERAL and set(terms) - theirs == new

    def _negates(self, claim: str, terms: set[str], closest: int) -> bool:
        claim = re.sub(r"(?i)^no\b[,.!]", "", claim)
        if bool(_NEGATION.search(claim)) == bool(_NEGATION.search(self._sentences[closest])):
            return False
        theirs = self._terms[closest]
        return len(terms & theirs) >= max(2, math.ceil(0.8 * len(terms | theirs)))


def terms_in(text: str) -> list[str]:
    """Stems of the words that say something about the world, figures aside."""
    bare = (word.lstrip("0123456789") for word in words(text))
    # One Latin letter is no word, but one Han character is.
    plain = (word for word in bare if len(word) > 1 or not word.isascii())
    stems = (stem(word) for word in plain if word not in STOP_WORDS and word not in NUMBER_WORDS)
    return [SYNONYMS.get(term, term) for term in stems if term not in FRAMING]


def _neighbours(sentence: str) -> dict[str, set[str]]:
    """For each capitalised word, the words before and after it."""
    row = ["", *re.findall(r"\w+", sentence), ""]
    return {
        fold(word): {f"{fold(before)} <", f"> {fold(after)}"}
        for before, word, after in zip(row, row[1:], row[2:], strict=False)
        if word[0].isupper()
    }
