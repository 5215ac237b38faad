"""Spreadsheets. anydoc gives cells as they are shown, for reading, and calamine their values."""

import re

from core.files.formats import cells
from core.files.formats.blocks import Writer, parsed
from core.files.formats.grid import (
    OPENING_CHARACTERS,
    TOO_LONG,
    WHOLE_CHARACTERS,
    add_grid,
    leading_rows,
)
from core.files.formats.margins import margins
from core.files.formats.marks import rewritten, with_marks
from core.files.passage import Outline, table_line
from core.files.reading import File, Reading, Sheet
from core.text.cells import as_shown

_MAX_FORMATTED_CELLS = 100_000  # anydoc holds over a kilobyte for each.
_BINARY_CELL_BYTES = 10
_CELL_CHARACTERS = 12
# A filter hides rows only until the next person clears it.
_HIDDEN_ROW = re.compile(rb"""(<(?:\w+:)?row\s[^>]*?)hidden=["'](?:1|true)["']""")
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_TEXT_FORMULA = re.compile(rb'<c [^>]*t="str"[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)</c>')


def read(file: File) -> Reading:
    shown, hidden = cells.sheet_names(file.data)
    if shown and _cell_count(file) > _MAX_FORMATTED_CELLS:
        reading = _read_values(file, shown)
    else:
        reading = _read_as_shown(file, shown, hidden)
    reading.passages += margins(file)
    reading.unread += [f"sheet {one} (hidden)" for one in hidden]
    return reading


def sheets(file: File) -> list[Sheet]:
    if not (names := cells.sheet_names(file.data)[0]):
        return []
    workbook, hidden = cells.opened(cells.with_percentages(file)), cells.hidden_columns(file)
    return [
        Sheet(name, cells.shown_rows(workbook.get_sheet_by_name(name), hidden.get(name, ())))
        for name in names
    ]


def _read_as_shown(file: File, shown: list[str], hidden: list[str]) -> Reading:
    unread: set[str] = set()

    def edit(name: str, part: bytes) -> bytes:
        if "worksheets/" in name:
            if cells.HIDDEN_COLUMN.search(part):
                unread.add("hidden columns")
            if len(_UNCALCULATED.findall(part)) > len(_TEXT_FORMULA.findall(part)):
                unread.add("formulas that were never calculated (open it and save it again)")
            part = _HIDDEN_ROW.sub(rb"\1", part)
        return with_marks(name, part)

    writer = Writer(parsed(rewritten(file, edit) if file.data.startswith(b"PK") else file.data))
    # anydoc names the sheets only where there are several.
    name = shown[0] if shown else ""
    if file.data[:2] != b"PK" and shown and _filled_cells(file, shown) > _shown_cells(writer):
        unread.add("hidden rows or columns")
    for block in writer.document.blocks:
        if block.kind == "heading":
            name = writer.inline(block.content)
        elif block.table and name not in hidden:
            writer.outline.add_heading(1, f"Sheet {name}" if name else "")
            add_grid(writer.outline, _without_margin(writer.rows(block.table)))
        elif name not in hidden:
            writer.add(block)
    return Reading(writer.outline.finish(), sorted(unread))


def _filled_cells(file: File, names: list[str]) -> int:
    workbook = cells.opened(file.data)
    rows = (row for name in names for row in workbook.get_sheet_by_name(name).to_python())
    return sum(bool(str(cell).strip()) for row in rows for cell in row)


def _shown_cells(writer: Writer) -> int:
    rows = (row for block in writer.document.blocks if block.table for row in block.table.grid)
    return sum(bool(slot.cell and writer.text(slot.cell.blocks)) for row in rows for slot in row)


def _read_values(file: File, names: list[str]) -> Reading:
    workbook, outline, unread = cells.opened(cells.with_percentages(file)), Outline(), []
    room = WHOLE_CHARACTERS
    for name in names:
        sheet = workbook.get_sheet_by_name(name)
        if not sheet.height:
            continue
        texts = (list(map(as_shown, row)) for row in sheet.iter_rows())
        is_long = sheet.height * sheet.width * _CELL_CHARACTERS > room
        rows, is_cut = leading_rows(texts, min(room, OPENING_CHARACTERS) if is_long else room)
        room -= sum(map(len, map(table_line, rows)))
        outline.add_heading(1, f"Sheet {name}")
        add_grid(outline, _without_margin(rows))
        unread += [f"sheet {name}, {TOO_LONG.format(len(rows))}"] * is_cut
    return Reading(outline.finish(), unread)


def _cell_count(file: File) -> int:
    """Roughly, and without opening it as a workbook."""
    if not file.data.startswith(b"PK"):
        return len(file.data) // _BINARY_CELL_BYTES
    count = 0
    for entry in file.archive.infolist():
        if "worksheets/" in entry.filename and entry.filename.endswith(".bin"):
            count += entry.file_size // _BINARY_CELL_BYTES
        elif "worksheets/" in entry.filename or entry.filename == "content.xml":
            count += sum(map(file.archive.read(entry).count, (b"v>", b"is>", b"text:p>"))) // 2
    return count


def _without_margin(rows: list[list[str]]) -> list[list[str]]:
    """Without the empty columns to the left of everything."""
    margin = min(
        (next((i for i, cell in enumerate(row) if cell), len(row)) for row in rows if any(row)),
        default=0,
    )
    return [row[margin:] for row in rows]
