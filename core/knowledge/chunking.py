"""Cuts passages to the size that is embedded, ranked and shown to the model."""

import re
from dataclasses import replace

from semantic_text_splitter import TextSplitter

from core.knowledge.reader import Passage

# At most. A little over the usual size, so that more paragraphs stay whole.
CHUNK_CHARACTERS = 1_200
OVERLAP_CHARACTERS = 150

_splitter = TextSplitter(CHUNK_CHARACTERS, overlap=OVERLAP_CHARACTERS)


def split(passages: list[Passage]) -> list[Passage]:
    """Cut at paragraphs, then sentences. A chunk never spans pages or sections."""
    return [
        replace(passage, text=_with_table_header(passage.text, start, text))
        for passage in passages
        for start, text in _splitter.chunk_indices(passage.text)
    ]


def embedding_text(title: str, heading: str | None, text: str) -> str:
    """A chunk with what it is about, since "it lasts 30 days" says little alone."""
    topic = re.sub(r"\.[A-Za-z]{2,8}$", "", title).replace("_", " ").replace("-", " ")
    return f"{topic}: {heading}\n{text}" if heading else f"{topic}\n{text}"


def _with_table_header(whole: str, start: int, text: str) -> str:
    """Rows cut off from the top of their table would lose the names of their columns."""
    if not (text.startswith("|") and whole.endswith("|\n", 0, start)):
        return text
    table_start = whole.rfind("\n\n", 0, start) + 1
    above = whole[table_start : min(start, table_start + CHUNK_CHARACTERS)].split("\n")
    header = next((line for line in above if line.startswith("|")), "")
    return f"{header}\n{text}" if 0 < len(header) <= 2 * OVERLAP_CHARACTERS else text
