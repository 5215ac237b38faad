"""A summary of a very long answer, in its own words and at no model call."""

from itertools import pairwise
from math import ceil

from markdown_it import MarkdownIt

from core.text.sentences import whole_sentences

_OPENING_CHARACTERS = 700
_POINT_CHARACTERS = 120
_MOST_POINTS = 10


def abridged(markdown: str) -> str:
    """Its first paragraph, then its headings, or else how its other paragraphs begin."""
    blocks = [pair for pair in pairwise(MarkdownIt().parse(markdown)) if pair[1].type == "inline"]
    headings = [inline.content for opener, inline in blocks if opener.type == "heading_open"]
    paragraphs = [inline.content for opener, inline in blocks if opener.type == "paragraph_open"]
    if not paragraphs:  # such as one long piece of code
        whole_lines = markdown[:_OPENING_CHARACTERS].rpartition("\n")[0]
        return whole_lines or _cut(markdown, _OPENING_CHARACTERS)
    openings = [first for text in paragraphs[1:] for first in whole_sentences(text)[:1]]
    points = headings if len(headings) > 1 else openings
    spread = points[:: ceil(len(points) / _MOST_POINTS) or 1]
    outline = "\n".join(f"- {_cut(point, _POINT_CHARACTERS)}" for point in spread)
    return f"{_cut(paragraphs[0], _OPENING_CHARACTERS)}\n\n{outline}".strip()


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most].rsplit(' ', 1)[0]}…"
