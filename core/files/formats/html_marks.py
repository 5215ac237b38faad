"""Writes into a page's text what its tags say: links, numbers, pictures, formulas."""

from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from core.files.passage import linked, list_number, struck_out, superscript

MARKER = "data-list-marker"

_SILENT_LINKS = ("#", "javascript:", "data:", "cid:")
_HEADING = "self::h1 or self::h2 or self::h3 or self::h4 or self::h5 or self::h6"
_FORMULAS = {
    "mfrac": "({})/({})", "msup": "{}^({})", "msub": "{}_({})", "msubsup": "{}_({})^({})",
    "mroot": "({})^(1/{})",
}  # fmt: skip


def spell_out(root: Any, url: str) -> None:
    for element in root.xpath("//math[not(ancestor::math)]"):
        tex = element.get("alttext") or element.xpath(
            "string(.//annotation[contains(@encoding, 'tex')])"
        )
        _replace(element, f"${tex.strip()}$" if tex else _formula(element))
    for element in root.xpath("//img|//svg|//*[@aria-label][not(*)][not(normalize-space())]"):
        label = element.get("alt") or element.get("aria-label") or element.findtext("title")
        if label and element.tag not in ("a", "button", "input"):
            element.tail = f" {label} {element.tail or ''}"
        _replace(element, "")
    for element in root.xpath("//input[@type='checkbox' or @type='radio']"):
        element.tail = f"{'[x]' if 'checked' in element.attrib else '[ ]'} {element.tail or ''}"
    for element in root.xpath(f"//a[@href][not(ancestor::pre or ancestor::*[{_HEADING}])]"):
        _add_target(element, url)
    for element in root.xpath("//sup|//del|//s|//strike|//span[contains(@style, 'super')]"):
        if not element.xpath("boolean(.//p|.//li|.//tr|.//div)"):  # Sections keep their structure.
            mark = superscript if element.tag in ("sup", "span") else struck_out
            _replace(element, mark(element.text_content()))
    for element in root.iter("ol"):
        _number_items(element)


def _replace(element: Any, text: str) -> None:
    element.text = text
    del element[:]


def _formula(element: Any) -> str:
    parts = [_formula(child) for child in element if not child.tag.startswith("annotation")]
    shape = _FORMULAS.get(element.tag, "")
    if shape and shape.count("{}") == len(parts):
        return shape.format(*parts)
    text = (element.text or "").strip() + "".join(parts)
    return f"√({text})" if element.tag == "msqrt" else text


def _add_target(link: Any, url: str) -> None:
    target, text = link.get("href").strip(), link.text_content().strip()
    if text and target and not target.lower().startswith(_SILENT_LINKS):
        with suppress(ValueError):
            target = urljoin(url, target)
        link.tail = linked(text, target).removeprefix(text) + (link.tail or "")


def _number_items(items: Any) -> None:
    children = items.findall("li")
    step = -1 if "reversed" in items.attrib else 1
    number = _integer(items.get("start"), len(children) if step < 0 else 1)
    for item in children:
        number = _integer(item.get("value"), number)
        item.set(MARKER, f"{list_number(number, items.get('type', '1'))}. ")
        number += step


def _integer(stated: str | None, default: int) -> int:
    return int(stated) if stated and stated.isdecimal() and len(stated) < 10 else default
