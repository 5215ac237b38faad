"""Filling a number of tokens with the best chunks and what stands around them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from core.files.chunking import joined
from core.llm.tokens import estimate
from core.text.index_terms import Placed

REACH = 4  # chunks on either side
# What a chunk ranks below its neighbour. Exceptions and conditions mostly follow their rule.
_AFTER, _BEFORE = 0.2, 0.3
_BEHIND_BEST = 1.5  # a neighbour that trails the best chunk by more is not worth its tokens
_LABEL_TOKENS = 12  # a passage's number, source and heading
_SUBSECTION = " › "


Position = tuple[int, int]  # a document's number, and a chunk's within it


def choose(
    ranks: Mapping[Position, float], pieces: Mapping[Position, Placed], tokens: int, best: float
) -> dict[Position, float]:
    """The chunks that fit, with their ranks. `pieces` holds the ranked ones and those in reach."""
    ranked = dict(ranks)
    for position, rank in ranks.items():
        for near, loss in _section_of(position, pieces):
            if rank - loss >= max(best - _BEHIND_BEST, ranked.get(near, -float("inf"))):
                ranked[near] = rank - loss
    chosen = {}
    for position in sorted(ranked, key=lambda one: -ranked[one]):
        size = estimate(pieces[position].text) + _LABEL_TOKENS
        is_adjoining = any((position[0], position[1] + step) in chosen for step in (-1, 1))
        if size <= tokens and (position in ranks or is_adjoining):
            chosen[position] = ranked[position]
            tokens -= size
    return chosen


def runs(chosen: Sequence[Position], pieces: Mapping[Position, Placed]) -> list[list[Position]]:
    """Consecutive chunks that one citation can cover, in the documents' order."""

    def citation(numbered: tuple[int, Position]) -> tuple[object, ...]:
        number, (document, place) = numbered
        piece = pieces[document, place]
        return document, place - number, piece.page, piece.heading, getattr(piece, "link", "")

    return [[one for _, one in run] for _, run in groupby(enumerate(sorted(chosen)), citation)]


def text_of(run: Sequence[Position], pieces: Mapping[Position, Placed]) -> str:
    return joined([pieces[position].text for position in run])


def _section_of(
    position: Position, pieces: Mapping[Position, Placed]
) -> Iterator[tuple[Position, float]]:
    """The neighbours within its section, each with what its distance costs."""
    document, place = position
    for step, loss in ((1, _AFTER), (-1, _BEFORE)):
        for distance in range(1, REACH + 1):
            near = (document, place + step * distance)
            if near not in pieces or not _belongs(pieces[position], pieces[near], distance):
                break
            yield near, loss * distance


def _belongs(found: Placed, near: Placed, distance: int) -> bool:
    """A section holds its subsections, and a subsection needs the text that opens its section."""
    if found.heading and near.heading:
        own, other = found.heading + _SUBSECTION, near.heading + _SUBSECTION
        # What opens the whole document is about everything in it.
        return other.startswith(own) or (own.startswith(other) and _SUBSECTION in near.heading)
    if found.heading or near.heading:
        return False
    # With no headings, a section is taken to be the page, and may run over onto the next.
    return distance == 1 or (found.page is not None and found.page == near.page)
