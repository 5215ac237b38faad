"""Cuts passages to the size that is embedded, ranked and shown to the model."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from semantic_text_splitter import TextSplitter

from core.files import Passage

# At most. A little over the usual size, so that more paragraphs stay whole.
CHUNK_CHARACTERS = 1_200
OVERLAP_CHARACTERS = 150

_splitter = TextSplitter(CHUNK_CHARACTERS, overlap=OVERLAP_CHARACTERS)
_LONGEST_LINE = 50_000
_PART_OF_LINE = re.compile(rf".{{1,{_LONGEST_LINE}}}(?: |$)|.{{{_LONGEST_LINE}}}")
_TABLE_HEADER = re.compile(r"(?<!\|\n)^\|.*", re.MULTILINE)


def split(passages: list[Passage]) -> list[Passage]:
    """Cut at paragraphs, then sentences. A chunk never spans pages or sections."""
    return [replace(one, text=text) for one in passages for text in _chunks(one.text)]


def embedding_text(title: str, heading: str | None, text: str) -> str:
    """A chunk with what it is about, since "it lasts 30 days" says little alone."""
    topic = re.sub(r"\.[A-Za-z]{2,8}$", "", title).replace("_", " ").replace("-", " ")
    return f"{topic}: {heading}\n{text}" if heading else f"{topic}\n{text}"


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
        yield f"{header}\n{chunk}" if 0 < len(header) <= 2 * OVERLAP_CHARACTERS else chunk


def _broken_if_huge(line: str) -> str:
    return "\n".join(_PART_OF_LINE.findall(line)) if len(line) > _LONGEST_LINE else line
