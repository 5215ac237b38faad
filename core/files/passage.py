"""What every format is read into."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from core.base.errors import CorvidError
from core.text.decoding import tidy_text

MAX_TEXT_CHARACTERS = 10_000_000

_MAX_HEADING_CHARACTERS = 120
_MAX_COLUMN_SPAN = 50
_ROMAN = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10,
    "ix": 9, "v": 5, "iv": 4, "i": 1,
}  # fmt: skip
_UNSEEN = {"\u00a0": " ", "\u202f": " ", "\u00ad": "", "\u200b": "", "\u2060": ""}


@dataclass(frozen=True)
class Passage:
    """A stretch of a file, and where a person would look for it."""

    text: str
    page: int | None = None
    heading: str | None = None


def plain(text: str) -> str:
    """Without what an editor adds unseen, which would keep a word or a phrase from matching."""
    text = tidy_text(text)
    for unseen, replacement in _UNSEEN.items():
        text = text.replace(unseen, replacement)
    return "\n".join(line.rstrip() for line in text.split("\n"))


def check_length(characters: int) -> None:
    if characters > MAX_TEXT_CHARACTERS:
        raise CorvidError(f"it is too large: the limit is {MAX_TEXT_CHARACTERS:,} characters")


def superscript(text: str) -> str:
    """Or ten to the sixth would read as 106, and $40 with a footnote as $402."""
    return f"^{text}" if re.match(r"[-−]?\d", text) else text


def struck_out(text: str) -> str:
    return f"~~{text}~~" if text.strip() else text


def linked(text: str, target: str) -> str:
    """A link's words, and where it leads unless they say so."""
    shown = target.removeprefix("mailto:")
    return text if shown.rstrip("/") in text else f"{text} ({shown})".lstrip()


def list_number(number: int, style: str) -> str:
    """`style` is the first number of its kind: 1, a, A, i or I."""
    if style not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    if style in "aA":
        return chr(ord(style) + (number - 1) % 26) * ((number + 25) // 26)
    text = ""
    for letters, value in _ROMAN.items():
        count, number = divmod(number, value)
        text += letters * count
    return text if style == "i" else text.upper()


def table_line(row: Iterable[str]) -> str:
    cells = (" ".join(cell.split()).replace("|", "\\|") for cell in row)
    return f"| {' | '.join(cells)} |"


def span_of(stated: str | None) -> int:
    """The rows or columns that a table's cell says it covers."""
    return max(1, int(stated)) if stated and re.fullmatch(r"\d{1,5}", stated) else 1


def across(text: str, columns: int) -> list[str]:
    """A merged cell as single ones, so that those after it stay under their own headings."""
    return [text, *[""] * (min(columns, _MAX_COLUMN_SPAN) - 1)]


class Outline:
    """Gathers blocks of text into one passage a section, named by its trail of headings."""

    def __init__(self) -> None:
        self._passages: list[Passage] = []
        self._trail: list[tuple[int, str]] = []
        self._blocks: list[str] = []
        self._table_characters = 0

    def add_text(self, text: str) -> None:
        if text.strip():
            self._blocks.append(text.strip("\n").rstrip())

    def add_table(self, rows: Iterable[list[str]]) -> None:
        """One line a row."""
        lines = []
        for row in rows:
            line = table_line(row)
            # Merged cells are repeated, so a small file can make a huge table.
            self._table_characters += len(line)
            check_length(self._table_characters)
            if line.strip("| "):
                lines.append(line)
        self.add_text("\n".join(lines))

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
