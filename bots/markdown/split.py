"""Packs blocks into messages. Each piece is rendered alone, so it closes its own marks."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from unicodedata import category

from bots.markdown.blocks import Block, Code, Line, Span, text_of
from bots.markdown.dialects import Dialect

MIN_LIMIT = 40
# Where to cut, best first: a line's end, a sentence's end, a space, any edge of a word.
_BREAKS = [re.compile(pattern) for pattern in (r"\n", r"[.!?] |[。！？]", r"\s", r"\W")]


def split(blocks: list[Block], dialect: Dialect, limit: int) -> list[str]:
    if limit < MIN_LIMIT:
        raise ValueError(f"A message needs room for at least {MIN_LIMIT} characters.")
    return [part for part in _Packer(dialect, limit).pack(blocks) if part.strip()]


class _Packer:
    def __init__(self, dialect: Dialect, limit: int) -> None:
        self._dialect = dialect
        self._limit = limit

    def pack(self, blocks: list[Block]) -> Iterator[str]:
        part = ""
        pending = [self._with_short_links(block) for block in reversed(blocks)]
        while pending:
            block = pending.pop()
            start = part + ("\n\n" if block.gap else "\n") if part else ""
            room = self._limit - self._dialect.size(start)
            # A heading moves on with its section unless some of that can follow it here.
            is_heading = isinstance(block, Line) and block.heading and part and pending
            if self._fits(block, room - (self._limit // 8 if is_heading else 0)):
                part = start + self._render(block)
                continue
            is_worth_filling = room > self._limit // 2 and not self._fits(block, self._limit)
            if part and not (is_worth_filling and self._longest(block, room)):
                yield part
                pending.append(block)
            else:
                head, tail = _cut(block, self._cut_point(block, room))
                yield start + self._render(head)
                if text_of(tail).strip():
                    pending.append(tail)
            part = ""
        yield part

    def _render(self, block: Block) -> str:
        return self._dialect.code(block) if isinstance(block, Code) else self._dialect.line(block)

    def _fits(self, block: Block, room: int) -> bool:
        return len(text_of(block)) <= room and self._dialect.size(self._render(block)) <= room

    def _longest(self, block: Block, room: int) -> int:
        """How many of the block's characters fit."""
        lengths = range(1, min(len(text_of(block)), room) + 1)
        return bisect_right(lengths, False, key=lambda n: not self._fits(_cut(block, n)[0], room))

    def _cut_point(self, block: Block, room: int) -> int:
        longest, text = max(self._longest(block, room), 1), text_of(block)
        for pattern in _BREAKS:
            ends = [found.end() for found in pattern.finditer(text, 0, longest)]
            is_far_enough = ends and (ends[-1] > longest // 2 or pattern is not _BREAKS[1])
            if is_far_enough and self._fits(_cut(block, ends[-1])[0], room):
                return ends[-1]
        while longest > 1 and text[longest:] and category(text[longest]).startswith("M"):
            longest -= 1  # an accent stays with its letter
        return longest

    def _with_short_links(self, block: Block) -> Block:
        """Writes out, as text that can be cut, any address that would crowd a message."""
        if isinstance(block, Code):
            return block
        spans: list[Span] = []
        for span in block.spans:
            stub = replace(block, spans=(replace(span, text="&"),))
            if span.href and not self._fits(stub, self._limit * 3 // 4):
                suffix = "" if span.text == span.href else f" ({span.href})"
                span = replace(span, text=span.text + suffix, href="")
            spans.append(span)
        return replace(block, spans=tuple(spans))


def _cut(block: Block, at: int) -> tuple[Block, Block]:
    if isinstance(block, Code):
        before, after = block.text[:at].removesuffix("\n"), block.text[at:]
        return replace(block, text=before), replace(block, text=after)
    head: list[Span] = []
    tail: list[Span] = []
    for span in block.spans:
        if at > 0:
            head.append(replace(span, text=span.text[:at]))
        if at < len(span.text):
            tail.append(replace(span, text=span.text[at:]) if at > 0 else span)
        at -= len(span.text)
    return replace(block, spans=tuple(head)), replace(block, spans=tuple(tail), marker="")
