"""A workbook's values, by calamine, which needs a fraction of anydoc's memory."""

import io
import re
from collections.abc import Collection
from contextlib import suppress

from lxml import etree
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from core.files.formats.marks import rewritten
from core.files.reading import Cell, File

HIDDEN_COLUMN = re.compile(rb"""<(?:\w+:)?col\s[^>]*?hidden=["'](?:1|true)[^>]*""")

_SPAN = re.compile(rb"""(min|max)=["'](\d+)""")
_LAST_COLUMN = 16_384
_BOOK, _BOOK_LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_PARSER = etree.XMLParser(resolve_entities=False)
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


def shown_rows(sheet: CalamineSheet, hidden_columns: Collection[int]) -> list[list[Cell]]:
    """A label that is merged down several rows is put in each. A figure would count twice."""
    rows: list[list[Cell]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    merged = sheet.merged_cell_ranges or []
    headers = {first for (first, column), (_, end) in merged if end > column}
    for (first, column), (last, _) in merged:
        spanned = rows[first - top : last - top + 1] if first >= top else []
        if spanned and first not in headers and 0 <= (at := column - left) < sheet.width:
            for row in spanned[1:] if not isinstance(spanned[0][at], int | float) else ():
                row[at] = spanned[0][at]
    shown = [at for at in range(sheet.width) if at + left not in hidden_columns]
    return rows if len(shown) == sheet.width else [[row[at] for at in shown] for row in rows]


def hidden_columns(file: File) -> dict[str, set[int]]:
    """Of an XLSX file, by sheet and counted from 0."""
    if not (file.data.startswith(b"PK") and _BOOK in file.archive.namelist()):
        return {}
    book, links = (etree.fromstring(file.archive.read(n), _PARSER) for n in (_BOOK, _BOOK_LINKS))
    parts = {link.get("Id"): link.get("Target", "") for link in links}
    hidden = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        part = parts.get(next(iter(sheet.xpath("@*[local-name()='id']")), None), "")
        with suppress(KeyError):
            xml = file.archive.read(part[1:] if part.startswith("/") else f"xl/{part}")
            spans = (dict(_SPAN.findall(column)) for column in HIDDEN_COLUMN.findall(xml))
            hidden[sheet.get("name")] = {
                at
                for span in spans
                for at in range(int(span[b"min"]) - 1, min(int(span[b"max"]), _LAST_COLUMN))
            }
    return hidden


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
    root = etree.fromstring(file.archive.read("xl/styles.xml"), _PARSER)
    formats = _BUILT_IN_PERCENTAGES | {
        one.get("numFmtId")
        for one in root.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", one.get("formatCode", ""))
    }
    styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    return b"|".join(b"%d" % number for number, one in styles if one.get("numFmtId") in formats)
