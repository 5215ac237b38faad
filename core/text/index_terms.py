"""Terms that say more than that a word occurs: it is in a document's name, or in a page's title.

They are indexed beside the plain terms. Their marks are not ASCII, which a full-text index would
take for the end of a word.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from typing import Protocol

from core.text.words import STOP_WORDS, terms

KEY_TABLE = "¶"  # marks a page with a table that the rest of its document often refers to

_NAME, _PAIR = "§", "·"
_TITLE_LINES = 5  # a running header often comes first
_TITLE_CHARACTERS, _TITLE_WORDS = 80, 8
_TABLE_ROWS = 3
_OFTEN = 6
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_PERIOD = re.compile(r"(?:19|20)\d\d|q[1-4]")
_SHORT_FISCAL_YEAR = re.compile(r"fy(\d\d)")

_Title = tuple[str, ...]


class Placed(Protocol):
    """A chunk, and where in its document it stands."""

    @property
    def text(self) -> str: ...
    @property
    def heading(self) -> str | None: ...
    @property
    def page(self) -> int | None: ...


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


def page_terms(chunks: Sequence[Placed]) -> list[list[str]]:
    """For each chunk of a document, the terms of the page that it opens, if it opens one."""
    opening = {
        row: _titles(chunk)
        for row, chunk in enumerate(chunks)
        if chunk.page is not None and (row == 0 or chunks[row - 1].page != chunk.page)
    }
    if not opening:
        return [[] for _ in chunks]
    with_table = {chunk.page for chunk in chunks if has_table(chunk.text)}
    cited = _often_cited(Counter(title for own in opening.values() for title in own), chunks)
    found: list[list[str]] = [[] for _ in chunks]
    for row, titles in opening.items():
        # Each two words, so that "cash flow statement" finds "Statement of Cash Flows".
        found[row] = sorted({_pair(two) for title in titles for two in combinations(title, 2)})
        if titles & cited and chunks[row].page in with_table:
            found[row].append(KEY_TABLE)
    return found


def has_table(text: str) -> bool:
    return text.count("|\n|") >= _TABLE_ROWS


def adjacent_pairs(found: Sequence[str]) -> list[str]:
    """What a query looks for among `page_terms`."""
    return list(dict.fromkeys(map(_pair, pairwise(found))))


def _pair(two: tuple[str, str]) -> str:
    return _PAIR.join(sorted(two))


def _titles(chunk: Placed) -> set[_Title]:
    lines = [line for line in chunk.text.split("\n") if line.strip()][:_TITLE_LINES]
    titles = [*filter(_is_title, lines), (chunk.heading or "").rpartition("›")[2]]
    worded = (terms(" ".join(_LETTERS.findall(title)))[:_TITLE_WORDS] for title in titles)
    return {tuple(one) for one in worded if len(one) > 1}


def _often_cited(pages_titled: Counter[_Title], chunks: Sequence[Placed]) -> set[_Title]:
    """The titles that the text keeps naming. One that heads many pages is a running header."""
    starts = {title[:2] for title in pages_titled}
    mentions: Counter[_Title] = Counter()
    for chunk in chunks:
        text = tuple(terms(chunk.text))
        for at, two in enumerate(pairwise(text)):
            if two in starts:
                phrases = {text[at : at + size] for size in range(2, _TITLE_WORDS + 1)}
                mentions.update(phrases & pages_titled.keys())
    return {
        title
        for title, pages in pages_titled.items()
        if mentions[title] - pages >= _OFTEN * pages**2
    }


def _is_title(line: str) -> bool:
    if len(line) > _TITLE_CHARACTERS or line.startswith("|") or line.endswith((",", ";")):
        return False
    found = [word for word in _LETTERS.findall(line) if word.lower() not in STOP_WORDS]
    return len(found) <= _TITLE_WORDS and not any(word[0].islower() for word in found)
