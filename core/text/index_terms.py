"""Terms that say more than that a word occurs: it is in a document's name, or in a page's title.

They are indexed beside the plain terms. Their marks are not ASCII, which a full-text index would
take for the end of a word.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise

from core.text.words import STOP_WORDS, terms

_NAME, _PAIR = "§", "·"
_TITLE_LINES = 5  # a running header often comes first
_TITLE_CHARACTERS, _TITLE_WORDS = 80, 8
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_PERIOD = re.compile(r"(?:19|20)\d\d|q[1-4]")
_SHORT_FISCAL_YEAR = re.compile(r"fy(\d\d)")


def with_periods(found: Iterable[str]) -> list[str]:
    """Each term once, and the year and quarter within one such as "fy2023q2"."""
    every = []
    for term in found:
        every.append(term)
        if short := _SHORT_FISCAL_YEAR.fullmatch(term):
            every.append(f"20{short[1]}")
        elif not term.isdigit():
            every += _PERIOD.findall(term)
    return list(dict.fromkeys(every))


def as_name(term: str) -> str:
    return _NAME + term


def name_terms(name: str) -> list[str]:
    return [as_name(term) for term in with_periods(terms(name))]


def title_pairs(heading: str | None, page: str) -> list[str]:
    """Each two words of a page's titles: "cash flow statement" finds "Statement of Cash Flows"."""
    lines = [line for line in page.split("\n") if line.strip()][:_TITLE_LINES]
    titles = [*filter(_is_title, lines), (heading or "").rpartition("›")[2]]
    worded = [terms(" ".join(_LETTERS.findall(title)))[:_TITLE_WORDS] for title in titles]
    return list(dict.fromkeys(_pair(two) for one in worded for two in combinations(one, 2)))


def adjacent_pairs(found: Sequence[str]) -> list[str]:
    """What a query looks for among `title_pairs`."""
    return list(dict.fromkeys(map(_pair, pairwise(found))))


def _pair(two: tuple[str, str]) -> str:
    return _PAIR.join(sorted(two))


def _is_title(line: str) -> bool:
    if len(line) > _TITLE_CHARACTERS or line.startswith("|") or line.endswith((",", ";")):
        return False
    found = [word for word in _LETTERS.findall(line) if word.lower() not in STOP_WORDS]
    return len(found) <= _TITLE_WORDS and not any(word[0].islower() for word in found)
