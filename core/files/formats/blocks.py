"""Opens a file with anydoc, and writes its blocks as text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

import anydoc

from core.base.errors import CorvidError
from core.files.passage import Outline, linked, list_number, struck_out, table_line
from core.files.reading import DAMAGED, ENCRYPTED, UNSUPPORTED

_ICON_BYTES = 3_000
_NUMBER_STYLES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def parsed(data: bytes) -> anydoc.Document:
    """Never `to_markdown`, one of whose options uploads the file."""
    try:
        return anydoc.to_document(data)
    except anydoc.EncryptedError as error:
        raise CorvidError(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise CorvidError("it is too large once unpacked, or nested too deeply") from error
    except anydoc.ConvertError as error:
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise CorvidError(ENCRYPTED) from error
        is_unknown = isinstance(error, anydoc.UnsupportedError)
        raise CorvidError(UNSUPPORTED if is_unknown else DAMAGED) from error


@dataclass
class Writer:
    document: anydoc.Document
    outline: Outline = field(default_factory=Outline)
    pictures: list[bytes] = field(default_factory=list)  # those met so far, but for icons

    def __post_init__(self) -> None:
        self._notes = {note.id: note for note in self.document.notes}
        self._assets = self.document.assets
        self._numbers: dict[str, int] = {}
        self._notes_due: list[str] = []

    def add(self, block: anydoc.Block) -> None:
        """A footnote follows the block that it limits, so that the two are found together."""
        if block.kind == "heading":
            self.outline.add_heading(block.level or 1, self.inline(block.content, links=False))
        elif block.table and block.table.kind == "layout":
            for inner in _blocks_in(block.table):
                self.add(inner)
        elif block.table:
            self.outline.add_table(self.rows(block.table))
        else:
            self.outline.add_text(self.text([block]))
        while self._notes_due:
            due = self._notes_due.pop(0)
            self.outline.add_text(f"[^{self._numbers[due]}]: {self.text(self._notes[due].blocks)}")

    def rows(self, table: anydoc.Table) -> list[list[str]]:
        """A cell that spans rows is repeated in each of them."""
        rows: list[list[str]] = []
        for slots in table.grid:
            rows.append([])
            for column, slot in enumerate(slots):
                if cell := slot.cell:
                    rows[-1].append(self.text(cell.blocks))
                else:
                    is_below = slot.origin_col == column
                    rows[-1].append(rows[slot.origin_row or 0][column] if is_below else "")
        return rows

    def text(self, blocks: list[anydoc.Block]) -> str:
        return "\n".join(filter(None, map(self._block, blocks))).strip("\n")

    def inline(self, content: list[anydoc.Inline] | None, links: bool = True) -> str:
        pieces = []
        for is_struck, run in groupby(content or [], lambda one: one.style and one.style.strike):
            text = "".join(self._piece(one, links) for one in run)
            pieces.append(struck_out(text) if is_struck else text)
        return "".join(pieces).strip()

    def _block(self, block: anydoc.Block) -> str:
        match block.kind:
            case "heading" | "paragraph":
                return self.inline(block.content)
            case "list" if block.list:
                return "\n".join(self._items(block.list))
            case "table" if block.table:
                return "\n".join(map(table_line, self.rows(block.table)))
            case "code_block":
                return f"```\n{block.text}\n```"
            case "math":
                return f"$${block.text}$$"
        return self.text(block.blocks or [])

    def _items(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            counted = list_number(number, _NUMBER_STYLES.get(items.marker, "1"))
            marker = item.marker_label or ("-" if items.marker == "bullet" else f"{counted}.")
            if text := self.text(item.blocks):
                yield f"{marker} {text}".replace("\n", "\n  ")

    def _piece(self, piece: anydoc.Inline, links: bool) -> str:
        match piece.kind:
            case "link" if piece.target:
                text = "".join(self._piece(one, links) for one in piece.content or [])
                is_outward = links and piece.target.kind != "anchor"
                return linked(text, piece.target.value) if is_outward else text
            case "image":
                self._keep_picture(piece.source.asset_id if piece.source else None)
                return f"[picture: {piece.alt}]" if piece.alt else ""
            case "note_ref" if piece.note_id in self._notes:
                return self._mark(piece.note_id or "")
            case "line_break":
                return "\n"
            case "math":
                return f"${piece.text}$"
            case "checkbox":
                return "[x] " if piece.checked else "[ ] "
        return piece.text or ""

    def _mark(self, note: str) -> str:
        if note not in self._numbers:
            self._numbers[note] = len(self._numbers) + 1
            self._notes_due.append(note)
        return f"[^{self._numbers[note]}]"

    def _keep_picture(self, asset_id: int | None) -> None:
        data = b"" if asset_id is None else self._assets[asset_id].data
        if len(data) > _ICON_BYTES and data not in self.pictures:
            self.pictures.append(data)


def _blocks_in(table: anydoc.Table) -> list[anydoc.Block]:
    return [block for row in table.grid for slot in row if slot.cell for block in slot.cell.blocks]
