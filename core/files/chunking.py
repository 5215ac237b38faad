"""Cuts passages to the size that is embedded, ranked and shown to the model."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from semantic_text_splitter import TextSplitter

from core.files import Passage

# At most. A little over the usual size, so that more paragraphs stay whole.
CHUNK_CHARACTERS = 1_200
OVERLAP_CHARACTERS = 150

_splitter = TextSplitter(CHUNK_CHARACTERS, overlap=OVERLAP_CHARACTERS)
_LEAST_OVERLAP = 10  # a shorter match may be chance
_LONGEST_HEADER = 4_000
_LONGEST_LINE = 50_000
_PART_OF_LINE = re.compile(rf".{{1,{_LONGEST_LINE}}}(?: |$)|.{{{_LONGEST_LINE}}}")
_TABLE_HEADER = re.compile(r"(?<!\|\n)^\|.*", re.MULTILINE)


def split(passages: list[Passage]) -> list[Passage]:
    """Cut at paragraphs, then sentences. A chunk never spans pages or sections."""
    return [replace(one, text=text) for one in passages for text in _chunks(one.text)]


def joined(chunks: Sequence[str]) -> str:
    """Consecutive chunks of one section as one text, without what cutting them repeated."""
    text = chunks[0] if chunks else ""
    for chunk in chunks[1:]:
        header, _, rows = chunk.partition("\n")
        if header.startswith("|") and text.endswith("|") and header == _last_header(text):
            chunk = rows
        repeated = _overlap(text, chunk)
        text += chunk[repeated:] if repeated else f"\n{chunk}"
    return text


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


def _last_header(text: str) -> str:
    return str(["", *_TABLE_HEADER.findall(text)][-1])


def _overlap(before: str, after: str) -> int:
    """How many characters, in whole words, both end `before` and begin `after`."""
    for size in range(min(OVERLAP_CHARACTERS, len(before) - 1, len(after) - 1), _LEAST_OVERLAP, -1):
        if after[size].isspace() and before[-size - 1].isspace() and before.endswith(after[:size]):
            return size
    return 0


def _broken_if_huge(line: str) -> str:
    return "\n".join(_PART_OF_LINE.findall(line)) if len(line) > _LONGEST_LINE else line
