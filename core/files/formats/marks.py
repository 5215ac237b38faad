"""Edits an Office file for what anydoc would misread: raised figures, symbols and hidden text."""

import io
import re
import zipfile
from collections.abc import Callable
from typing import Any

from lxml import etree

from core.files.passage import superscript
from core.files.reading import File

Edit = Callable[[str, bytes], bytes]

_SYMBOLS = {
    "wingdings": dict(zip(b"\xfb\xfc\xfd\xfe\xa8oqJL\xe0\xe8", "✗✓☒☑☐☐☐☺☹→→", strict=True)),
    "wingdings 2": dict(zip(b"OPQRST\xa3", "✗✓☒☑☒☒☐", strict=True)),
    "webdings": dict(zip(b"ar", "✓✗", strict=True)),
    "symbol": dict(
        zip(b"abdlmpsDSW\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xae\xb7\xd6\xa5",
            "αβδλμπσΔΣΩ≤≥±×÷≠≈°→•√∞", strict=True)
    ),
}  # fmt: skip
_OFF = ("0", "false", "off")
_RTF_RAISED = re.compile(rb"(\\super(?:\\[a-z]+-?\d*|\s)*?\s)(?=-?\d)")
_HTML_RAISED = re.compile(rb"(<sup\b[^>]*>(?:<[^/>][^>]*>)*)(?=-?\d)")


def rewritten(file: File, edit: Edit) -> bytes:
    """A ZIP package with each of its parts edited."""
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as package:
        for name in dict.fromkeys(file.archive.namelist()):
            package.writestr(name, edit(name, file.archive.read(name)))
    return saved.getvalue()


def edited(part: bytes, *edits: Callable[[Any], None]) -> bytes:
    try:
        root = etree.fromstring(part, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError:
        return part  # anydoc mends some of these, and names the rest.
    for edit in edits:
        edit(root)
    return bytes(etree.tostring(root, encoding="utf-8"))


def with_marks(name: str, part: bytes) -> bytes:
    if name.endswith("html"):
        return _HTML_RAISED.sub(rb"\1^", part)
    if name == "content.xml" and b"text-position" in part:
        return edited(part, _raise_spans)
    if name.endswith(".xml") and re.search(
        rb"superscript|baseline=|vanish|:sym |dings|Symbol|Hyphen|dstrike|:checkBox", part
    ):
        return edited(part, _spell_out_runs)
    return part


def rtf_with_marks(data: bytes) -> bytes:
    return _RTF_RAISED.sub(rb"\1^", data[data.index(b"{") :])


def _spell_out_runs(root: Any) -> None:
    """The runs of Word, Excel and PowerPoint differ only in their namespaces."""
    for symbol in list(root.iterfind(".//{*}r/{*}sym")):
        code = int(attribute(symbol, "char") or "0", 16)
        symbol.text = _symbol(code, attribute(symbol, "font"))
        symbol.tag = symbol.tag.removesuffix("sym") + "t"
    for hyphen in list(root.iter("{*}noBreakHyphen")):
        hyphen.tag, hyphen.text = hyphen.tag.replace("noBreakHyphen", "t"), "-"
    for strike in list(root.iter("{*}dstrike")):
        strike.tag = strike.tag.replace("dstrike", "strike")
    for box in root.findall(".//{*}r/{*}fldChar/{*}ffData/{*}checkBox"):
        _spell_out_box(box)
    was_raised = False
    for run in root.iter("{*}r"):
        style = run.find("{*}rPr")
        is_raised = style is not None and _is_raised(style)
        for text in run.iterfind("{*}t") if style is not None else []:
            text.text = _as_styled(text.text or "", style)
            if is_raised and not (was_raised and run.getprevious() is not None):
                text.text = superscript(text.text)
        was_raised = is_raised


def _spell_out_box(box: Any) -> None:
    """A tick box of Word's older kind of form, as a run before its field."""
    state = next((one for tag in ("checked", "default") for one in box.iter(f"{{*}}{tag}")), None)
    field = next(box.iterancestors("{*}r"))
    field.addprevious(run := etree.Element(field.tag))
    text = etree.SubElement(run, field.tag.removesuffix("r") + "t")
    text.text = "☐" if state is None or attribute(state) in _OFF else "☑"


def _is_raised(style: Any) -> bool:
    baseline = style.get("baseline", "0")
    return attribute(style.find("{*}vertAlign")) == "superscript" or baseline[:1] not in "0-"


def _as_styled(text: str, style: Any) -> str:
    if (hidden := style.find("{*}vanish")) is not None and attribute(hidden) not in _OFF:
        return ""
    font = attribute(style.find("{*}rFonts"), "ascii") or attribute(
        style.find("{*}sym"), "typeface"
    )
    if font.lower() not in _SYMBOLS and "dings" not in font.lower():
        return text
    is_whole_run = style.find("{*}rFonts") is not None and "dings" in font.lower()
    return "".join(
        _symbol(ord(one), font)
        if "\uf000" <= one <= "\uf0ff" or (is_whole_run and " " < one <= "ÿ")
        else one
        for one in text
    )


def _symbol(code: int, font: str) -> str:
    if font.lower() not in _SYMBOLS and not 0xF000 <= code <= 0xF0FF:
        return chr(code)
    return _SYMBOLS.get(font.lower(), {}).get(code & 0xFF, "[symbol]")


def _raise_spans(root: Any) -> None:
    """OpenDocument."""
    raised = {
        attribute(style.getparent(), "name")
        for style in root.iter("{*}text-properties")
        if re.match(r"super|[1-9]", attribute(style, "text-position"))
    }
    for span in root.iter("{*}span"):
        if attribute(span, "style-name") in raised:
            span.text = superscript(span.text or "")


def attribute(element: Any, name: str = "val") -> str:
    attributes = {} if element is None else element.attrib
    return next((str(v) for key, v in attributes.items() if key.rpartition("}")[2] == name), "")
