"""Spreadsheets. anydoc gives cells as they are shown, for reading, and calamine their values."""

import io
import re

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from core.files.formats.blocks import Writer, parsed
from core.files.formats.grid import add_grid
from core.files.formats.marks import rewritten, with_marks
from core.files.reading import File, Reading, Sheet

# A filter hides rows only until the next person clears it.
_HIDDEN_ROW = re.compile(rb"""(<(?:\w+:)?row\s[^>]*?)hidden=["'](?:1|true)["']""")
_HIDDEN_COLUMN = re.compile(rb"""<(?:\w+:)?col\s[^>]*?hidden=["'](?:1|true)""")
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_TEXT_FORMULA = re.compile(rb'<c [^>]*t="str"[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)</c>')


def read(file: File) -> Reading:
    unread: set[str] = set()

    def edit(name: str, part: bytes) -> bytes:
        if "worksheets/" in name:
            if _HIDDEN_COLUMN.search(part):
                unread.add("hidden columns")
            if len(_UNCALCULATED.findall(part)) > len(_TEXT_FORMULA.findall(part)):
                unread.add("formulas that were never calculated (open it and save it again)")
            part = _HIDDEN_ROW.sub(rb"\1", part)
        return with_marks(name, part)

    writer = Writer(parsed(rewritten(file, edit) if file.data.startswith(b"PK") else file.data))
    shown, hidden = _sheet_names(file)
    # anydoc names the sheets only where there are several.
    name = shown[0] if shown else ""
    for block in writer.document.blocks:
        if block.kind == "heading":
            name = writer.inline(block.content)
        elif block.table and name not in hidden:
            writer.outline.add_heading(1, f"Sheet {name}" if name else "")
            add_grid(writer.outline, _without_margin(writer.rows(block.table)))
        elif name not in hidden:
            writer.add(block)
    return Reading(
        writer.outline.finish(), [*sorted(unread), *(f"sheet {one} (hidden)" for one in hidden)]
    )


def sheets(file: File) -> list[Sheet]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
    names, _ = _sheet_names(file)
    return [Sheet(name, workbook.get_sheet_by_name(name).to_python()) for name in names]


def _sheet_names(file: File) -> tuple[list[str], list[str]]:
    """Those that are shown, and those that are hidden."""
    try:
        found = CalamineWorkbook.from_filelike(io.BytesIO(file.data)).sheets_metadata
    except CalamineError:
        return [], []
    grids = [one for one in found if one.typ == SheetTypeEnum.WorkSheet]
    shown = [one.name for one in grids if one.visible == SheetVisibleEnum.Visible]
    return shown, [one.name for one in grids if one.name not in shown]


def _without_margin(rows: list[list[str]]) -> list[list[str]]:
    """Without the empty columns to the left of everything."""
    margin = min(
        (next((i for i, cell in enumerate(row) if cell), len(row)) for row in rows if any(row)),
        default=0,
    )
    return [row[margin:] for row in rows]
