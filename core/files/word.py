"""DOCX files, a passage a section."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from lxml import etree

from core.base.errors import CorvidError
from core.files.passage import Outline, Passage, across, span_of, struck_out, superscript

MAX_UNPACKED_BYTES = 50_000_000
_SPACING = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Struck-out revisions, the second copy that Word keeps of each text box, and tab stops.
_UNSEEN = ("{*}del", "{*}moveFrom", "{*}Fallback", "{*}tabs")


# python-docx would miss tracked insertions, content controls, text boxes and footnotes.
def read_docx(data: bytes) -> list[Passage]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            bodies = _parts(archive, r"document\d?")
            styles = _parts(archive, "styles")
            notes = _parts(archive, "footnotes|endnotes")
    except (zipfile.BadZipFile, zlib.error, etree.LxmlError, EOFError, ValueError) as error:
        raise CorvidError("it is damaged, or not a DOCX file") from error
    except RuntimeError as error:
        raise CorvidError("it is encrypted. Save a copy without the password") from error
    if not bodies:
        raise CorvidError("it is an unsupported kind of archive, not a DOCX file")
    levels = _heading_levels(styles)
    outline = Outline()
    for block in _outermost(bodies[0], "p", "tbl"):
        _add_block(outline, block, levels)
    note_texts = [text for part in notes for note in part if (text := _text(note).strip())]
    if note_texts:
        outline.add_heading(1, "Notes")
        outline.add_text("\n".join(note_texts))
    return outline.finish()


def _parts(archive: zipfile.ZipFile, pattern: str) -> list[Any]:
    parts = [
        one for one in archive.infolist() if re.fullmatch(rf"word/({pattern})\.xml", one.filename)
    ]
    # zipfile never unpacks more than the size that an entry states.
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        limit = MAX_UNPACKED_BYTES // 1_000_000
        raise CorvidError(f"it is too large: it unpacks to over {limit} MB, as a zip bomb does")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    roots = []
    for part in parts:
        with archive.open(part) as stream:
            roots.append(etree.parse(stream, parser).getroot())
        etree.strip_elements(roots[-1], etree.Entity, *_UNSEEN, with_tail=False)
    return roots


def _heading_levels(style_parts: list[Any]) -> dict[str, int]:
    """Style ids are translated ("berschrift1"), but the built-in names are not."""
    levels = {}
    for style in (style for part in style_parts for style in part.iter("{*}style")):
        name = _attribute(style.find("{*}name")).lower()
        if numbered := re.fullmatch(r"heading (\d)", name):
            levels[_attribute(style, "styleId")] = int(numbered[1])
        elif name == "title":
            levels[_attribute(style, "styleId")] = 0
    return levels


def _add_block(outline: Outline, block: Any, levels: dict[str, int]) -> None:
    if _name(block) == "tbl":
        outline.add_table(_rows(block))
    elif (style := _attribute(block.find("{*}pPr/{*}pStyle"))) in levels:
        outline.add_heading(levels[style], _text(block))
    else:
        bullet = "- " if block.find("{*}pPr/{*}numPr") is not None else ""
        outline.add_text(bullet + _text(block).strip())


def _rows(table: Any) -> Iterator[list[str]]:
    """A cell that is merged with the one above it repeats that one's text."""
    above: dict[int, str] = {}
    for row in _outermost(table, "tr"):
        texts: list[str] = []
        for cell in _outermost(row, "tc"):
            merge = cell.find("{*}tcPr/{*}vMerge")
            continues = merge is not None and _attribute(merge) != "restart"
            text = above.get(len(texts), "") if continues else _text(cell)
            texts += across(text, span_of(_attribute(cell.find("{*}tcPr/{*}gridSpan"))))
        above = dict(enumerate(texts))
        yield texts


def _outermost(element: Any, *names: str) -> Iterator[Any]:
    for child in element:
        if _name(child) in names:
            yield child
        else:
            yield from _outermost(child, *names)


def _text(element: Any) -> str:
    if _name(element) == "t":
        return str(element.text or "")
    inner = _SPACING.get(_name(element), "") + "".join(_text(child) for child in element)
    if _name(element) == "r":
        return _as_styled(inner, element.find("{*}rPr"))
    return f"\n{inner}\n" if _name(element) == "p" else inner


def _as_styled(text: str, properties: Any) -> str:
    """With the styles that change what a run of text says."""
    stated = {} if properties is None else {_name(one): _attribute(one) for one in properties}
    styles = {name for name, value in stated.items() if value not in ("0", "false", "off")}
    if "vanish" in styles:
        return ""
    if styles & {"strike", "dstrike"}:
        return struck_out(text)
    return superscript(text) if stated.get("vertAlign") == "superscript" else text


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Any, name: str = "val") -> str:
    attributes = {} if element is None else element.attrib
    return next((str(value) for key, value in attributes.items() if key.endswith("}" + name)), "")
