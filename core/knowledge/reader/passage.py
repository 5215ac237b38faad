"""What every format is read into."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.text_files import tidy_text

_MAX_HEADING_CHARACTERS = 120
_UNSEEN = str.maketrans("\u00a0\u202f", "  ", "\u00ad\u200b\u2060")


@dataclass(frozen=True)
class Passage:
    """A stretch of a file, and where a person would look for it."""

    text: str
    page: int | None = None
    heading: str | None = None


def plain(text: str) -> str:
    """Without what an editor adds unseen, which would keep a word or a phrase from matching."""
    lines = tidy_text(text).translate(_UNSEEN).split("\n")
    return "\n".join(line.rstrip() for line in lines)


class Outline:
    """Gathers blocks of text into one passage a section, named by its trail of headings."""

    def __init__(self) -> None:
        self._passages: list[Passage] = []
        self._trail: list[tuple[int, str]] = []
        self._blocks: list[str] = []

    def add_text(self, text: str) -> None:
        if text.strip():
            self._blocks.append(text.strip("\n").rstrip())

    def add_heading(self, level: int, title: str) -> None:
        title = " ".join(title.split())
        if not title or len(title) > _MAX_HEADING_CHARACTERS:
            self.add_text(title)
            return
        self._close_section(level)
        self._trail = [*(entry for entry in self._trail if entry[0] < level), (level, title)]

    def finish(self) -> list[Passage]:
        self._close_section(0)
        return self._passages

    def _close_section(self, next_level: int) -> None:
        if not self._blocks and self._trail and self._trail[-1][0] >= next_level:
            # Nothing will stand under this heading, so its words would be lost.
            self._blocks.append(self._trail.pop()[1])
        if self._blocks:
            heading = plain(" › ".join(title for _, title in self._trail)) or None
            self._passages.append(Passage(plain("\n\n".join(self._blocks)), heading=heading))
        self._blocks = []


def table_text(rows: Iterable[list[str]]) -> str:
    """One line a row."""
    lines = ([" ".join(cell.split()) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines if any(cells))


def as_text(passages: list[Passage]) -> str:
    """A whole file for a prompt, with its pages and headings marked."""
    blocks = []
    for passage in passages:
        if passage.page:
            blocks.append(f"[page {passage.page}]")
        if passage.heading:
            blocks.append(f"## {passage.heading}")
        blocks.append(passage.text)
    return "\n\n".join(blocks)
