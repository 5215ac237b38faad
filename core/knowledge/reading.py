"""Reading a long text in order: by its pages, or by numbered parts where it has none."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any, Literal

from semantic_text_splitter import TextSplitter
from sqlalchemy import Executable, bindparam
from sqlmodel import Session, col, select

from core.files.chunking import joined, without_huge_lines
from core.files.passage import Passage, as_text
from core.llm.tokens import estimate
from core.store import documents
from core.store.conversations import AttachedText
from core.store.documents import Document
from core.store.engine import Prepared
from core.types.audience import Caller
from core.types.context import Coverage
from core.types.events import Evidence

_PART_CHARACTERS = 2000
_LONGEST_PAGE = 8000  # characters; past this, a page could overflow a small model by itself
_HEADER_TOKENS = 12
_splitter = TextSplitter(_PART_CHARACTERS, trim=False)


@dataclass(frozen=True)
class Piece:
    """A page or a part."""

    number: int
    passages: list[Passage]

    @cached_property
    def tokens(self) -> int:
        return sum(estimate(one.text) + _HEADER_TOKENS for one in self.passages)


@dataclass(frozen=True)
class LongText:
    name: str
    passages: list[Passage]
    kind: Literal["document", "attachment", "tool"]
    ref: str = ""

    @classmethod
    def of_attached(cls, file: AttachedText) -> "LongText":
        passages = [Passage(**fields) for fields in file.passages]
        return cls(file.name, passages, "tool" if file.kind == "result" else "attachment", file.ref)

    @cached_property
    def unit(self) -> Literal["page", "part"]:
        sizes = (sum(len(one.text) for one in page.passages) for page in self._pages())
        has_pages = all(one.page for one in self.passages)
        return "page" if has_pages and max(sizes, default=0) <= _LONGEST_PAGE else "part"

    @cached_property
    def pieces(self) -> list[Piece]:
        return list(self._pages() if self.unit == "page" else self._parts())

    @cached_property
    def tokens(self) -> int:
        return sum(estimate(one.text) + _HEADER_TOKENS for one in self.passages)

    def starting_at(self, start: int, tokens: int) -> list[Piece]:
        """As many pieces as fit, and always the first."""
        return fitting([piece for piece in self.pieces if piece.number >= start], tokens)

    def text_of(self, pieces: Sequence[Piece]) -> str:
        if self.unit == "page":
            return as_text([one for piece in pieces for one in piece.passages])
        return as_text(_rejoined([one for piece in pieces for one in piece.passages]))

    def evidence_of(self, pieces: Sequence[Piece]) -> list[Evidence]:
        """A library's document is cited by page or section, and anything else as a whole."""
        about: dict[str, Any] = {"kind": self.kind, "source": self.name, "ref": self.ref}
        if self.kind != "document":
            return [Evidence(text=self.text_of(pieces), title=self.span_of(pieces), **about)]
        passages = _rejoined([one for piece in pieces for one in piece.passages])
        return [
            Evidence(text=p.text, title=p.heading or "", page=p.page, **about) for p in passages
        ]

    def span_of(self, pieces: Sequence[Piece]) -> str:
        first, last = pieces[0].number, pieces[-1].number
        span = f"{self.unit} {first}" if first == last else f"{self.unit}s {first}–{last}"
        return f"{span} of {self.pieces[-1].number}"

    def holding(self, excerpts: Sequence[Evidence]) -> list[Piece]:
        """The pieces that a search's excerpts were taken from."""
        if self.unit == "page":
            pages = {one.page for one in excerpts}
            return [piece for piece in self.pieces if piece.number in pages]
        ends = [end for one in excerpts for end in (one.text[:80], one.text[-80:])]
        firsts = (next((p for p in self.pieces if _holds(p, end)), None) for end in ends)
        return [piece for piece in firsts if piece]

    def coverage(self, pieces: Sequence[Piece], sampled: Sequence[Piece] = ()) -> Coverage:
        trails = (
            one.heading for piece in (*sampled, *pieces) for one in piece.passages if one.heading
        )
        return Coverage(
            name=self.name,
            unit=self.unit,
            numbers={piece.number for piece in self.pieces},
            seen={piece.number for piece in pieces},
            sampled={piece.number for piece in sampled},
            headings=list(dict.fromkeys(trail.rpartition(" › ")[2] for trail in trails)),
        )

    def _pages(self) -> Iterator[Piece]:
        for page, passages in groupby(self.passages, lambda one: one.page):
            yield Piece(page or 0, list(passages))

    def _parts(self) -> Iterator[Piece]:
        number, size, held = 1, 0, list[Passage]()
        for passage in self.passages:
            for text in _splitter.chunks(without_huge_lines(passage.text) + "\n\n"):
                if held and size + len(text) > _PART_CHARACTERS:
                    yield Piece(number, held)
                    number, size, held = number + 1, 0, []
                held.append(replace(passage, text=text))
                size += len(text)
        if held:
            yield Piece(number, held)


def fitting(pieces: Sequence[Piece], tokens: int) -> list[Piece]:
    """The leading pieces that fit, and always the first."""
    for count, piece in enumerate(pieces):
        if (tokens := tokens - piece.tokens) < 0:
            return list(pieces[: max(count, 1)])
    return list(pieces)


def readable(session: Session, caller: Caller) -> list[Document]:
    """The library's documents that may enter this caller's prompts."""
    return [
        one
        for one in documents.listing(session, caller.scope.documents)
        if not one.is_correction
        and (not caller.collections or one.collection in caller.collections)
    ]


def has_documents(session: Session, caller: Caller) -> bool:
    return _any_document(session, audiences=list(caller.scope.documents)).first() is not None


@Prepared
def _any_document(_: Session) -> Executable:
    theirs = col(Document.audience).in_(bindparam("audiences"))
    return select(Document.id).where(theirs, Document.kind == "document").limit(1)


def open_document(session: Session, document: Document) -> LongText:
    sections = groupby(documents.chunks_of(session, document.id), lambda c: (c.page, c.heading))
    passages = [
        Passage(joined([chunk.text for chunk in chunks]), page, heading)
        for (page, heading), chunks in sections
    ]
    return LongText(document.source, passages, "document", document.ref)


def meant_by(asked: str, names: Collection[str]) -> list[str]:
    """The names that fit best: as written, without their folders, or without their endings too."""
    wanted = asked.strip().casefold()
    for form in (str, lambda name: PurePosixPath(name).name, lambda name: PurePosixPath(name).stem):
        if found := [name for name in names if form(name.casefold()) == wanted]:
            return found
    return []


def is_named_in(text: str, name: str, by_stem: bool = False) -> bool:
    path = PurePosixPath(name.casefold())
    wanted = re.escape(path.name)
    if by_stem:
        wanted += "|" + "[ _-]".join(map(re.escape, re.split("[ _-]", path.stem)))
    return bool(path.stem and re.search(rf"(?<![\w.-])(?:{wanted})(?![\w-])", text.casefold()))


def _rejoined(passages: Sequence[Passage]) -> list[Passage]:
    sections = groupby(passages, lambda one: (one.page, one.heading))
    return [Passage("".join(p.text for p in cut).strip("\n"), *where) for where, cut in sections]


def _holds(piece: Piece, text: str) -> bool:
    return any(text in one.text for one in piece.passages)
