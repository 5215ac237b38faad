"""A workbook's values, by calamine, which needs a fraction of anydoc's memory."""

import io
import re
from datetime import date, datetime

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from core.files.formats.marks import rewritten
from core.files.reading import Cell, File

_BUILT_IN_PERCENTAGES = {"9", "10"}
_LITERAL = re.compile(r'"[^"]*"|\\.')


def opened(data: bytes) -> CalamineWorkbook:
    return CalamineWorkbook.from_filelike(io.BytesIO(data))


def sheet_names(data: bytes) -> tuple[list[str], list[str]]:
    """Those that are shown, and those that are hidden."""
    try:
        found = opened(data).sheets_metadata
    except CalamineError:
        return [], []
    grids = [one for one in found if one.typ == SheetTypeEnum.WorkSheet]
    shown = [one.name for one in grids if one.visible == SheetVisibleEnum.Visible]
    return shown, [one.name for one in grids if one.name not in shown]


def as_shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, date):
        return cell.isoformat(" ") if isinstance(cell, datetime) else cell.isoformat()
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def with_percentages(file: File) -> bytes:
    """An XLSX file with its percentages as text, since calamine gives 15% as 0.15."""
    if not (file.data.startswith(b"PK") and (styles := _percentage_styles(file))):
        return file.data
    cell = re.compile(
        rb'<c (r="\w+") s="(?:%b)"(?: t="n")?>(?:<f[^<]*(?:</f>)?)?<v>([-+\d.eE]+)</v>' % styles
    )

    def as_text(found: re.Match[bytes]) -> bytes:
        return b'<c %b t="str"><v>%.10g%%</v>' % (found[1], 100 * float(found[2]))

    return rewritten(
        file, lambda name, part: cell.sub(as_text, part) if "worksheets/" in name else part
    )


def _percentage_styles(file: File) -> bytes:
    """Their numbers, as alternatives in a pattern."""
    if "xl/styles.xml" not in file.archive.namelist():
        return b""
    parser = etree.XMLParser(resolve_entities=False)
    root = etree.fromstring(file.archive.read("xl/styles.xml"), parser)
    formats = _BUILT_IN_PERCENTAGES | {
        one.get("numFmtId")
        for one in root.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", one.get("formatCode", ""))
    }
    styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    return b"|".join(b"%d" % number for number, one in styles if one.get("numFmtId") in formats)
