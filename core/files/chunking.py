"""Cuts passages to the size that is embedded, ranked and shown to the model."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from semantic_text_splitter import TextSplitter

from core.files import Passage

# At most. A little over the usual size, so that more paragraphs stay whole.
CHUNK_CHARACTERS = 1_200
OVERLAP_CHARACTERS = 150

_splitter = TextSplitter(CHUNK_CHARACTERS, overlap=OVERLAP_CHARACTERS)
_LEAST_OVERLAP = 10  # a shorter match of a few words may be chance
_LONGEST_HEADER = 4_000
_LONGEST_LINE = 50_000
_PART_OF_LINE = re.compile(rf".{{1,{_LONGEST_LINE}}}(?: |$)|.{{{_LONGEST_LINE}}}")
_TABLE_HEADER = re.compile(r"(?<!\|\n)^\|.*", re.MULTILINE)


def split(passages: list[Passage]) -> list[Passage]:
    """Cut at paragraphs, then sentences. A chunk never spans pages or sections."""
    return [replace(one, text=text) for one in passages for text in _chunks(one.text)]


def joined(chunks: Sequence[str]) -> str:
    """Consecutive chunks of one section as one text, without what cutting them repeated."""
    pieces = list(chunks[:1])
    for before, chunk in pairwise(chunks):
        top, _, rows = chunk.partition("\n")
        goes_on = before.endswith("|") and top in _TABLE_HEADER.findall(before)[-1:]
        new = rows if goes_on else chunk
        if repeated := _overlap(before, new):
            pieces.append(new[repeated:])
        else:
            pieces += ["\n" if goes_on else "\n\n", new]
    return "".join(pieces)


def without_huge_lines(text: str) -> str:
    """A splitter's time grows with the square of a word's length, and a dump can be one word."""
    return "\n".join(map(_broken_if_huge, text.split("\n")))


def _chunks(text: str) -> Iterator[str]:
    """Rows that are cut off from the top of their table get its header, to name their columns."""
    whole = without_huge_lines(text)
    tables = {found.start(): found[0] for found in _TABLE_HEADER.finditer(whole)}
    tops = list(tables)
    for start, chunk in _splitter.chunk_indices(whole):
        is_cut_off = chunk.startswith("|") and whole.endswith("|\n", 0, start)
        above = bisect_left(tops, start) if is_cut_off else 0
        header = tables[tops[above - 1]] if above else ""
        yield f"{header}\n{chunk}" if 0 < len(header) <= _LONGEST_HEADER else chunk


def _overlap(before: str, after: str) -> int:
    """How many characters, in whole words, both end `before` and begin `after`."""
    for size in range(min(OVERLAP_CHARACTERS, len(before) - 1, len(after) - 1), 0, -1):
        if after[size].isspace() and before[-size - 1].isspace() and before.endswith(after[:size]):
            is_whole = after[size] == "\n" or after[size - 1] in ".!?"  # a line or a sentence
            return size if is_whole or size > _LEAST_OVERLAP else 0
    return 0


def _broken_if_huge(line: str) -> str:
    return "\n".join(_PART_OF_LINE.findall(line)) if len(line) > _LONGEST_LINE else line
