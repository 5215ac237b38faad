"""HTML, a passage a section, without the site's menus."""

import re
from typing import Any

from lxml import etree, html

from core.knowledge.reader.passage import Outline, Passage, table_text

_FURNITURE = (
    "//head|//script|//style|//template|//noscript|//svg|//nav|//select|//iframe"
    "|//*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search']"
    "|//footer[not(ancestor::main or ancestor::article)]"
    "|//a[contains(@class, 'headerlink') or contains(@class, 'hash-link')]"
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    "p", "div", "section", "article", "aside", "header", "footer", "blockquote", "ul", "ol", "li",
    "dl", "dt", "dd", "details", "summary", "figure", "figcaption", "hr", "table", "tr", "td", "th",
    "caption", "pre", "main", "form", "address", *_HEADINGS,
}  # fmt: skip


def parse_html(text: str) -> Any:
    """The root element of any text, however broken."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.encode("utf-8", "replace"), parser)
    return html.Element("html") if root is None else root


def read_html(text: str) -> list[Passage]:
    root = parse_html(text)
    title = root.findtext(".//title") or ""
    for element in root.xpath(_FURNITURE):
        if element.getparent() is not None:
            element.drop_tree()
    reader = _Reader()
    if not root.xpath("//h1") and root.text_content().strip():
        reader.outline.add_heading(0, title)
    landmarks = root.xpath("(//main|//*[@role='main'])[normalize-space()]")
    reader.walk(landmarks[0] if landmarks else root)
    reader.end_block()
    return reader.outline.finish()


class _Reader:
    def __init__(self) -> None:
        self.outline = Outline()
        self._pieces: list[str] = []

    def walk(self, element: Any) -> None:
        if element.tag in _BLOCKS:
            self.end_block()
        if element.tag in _HEADINGS:
            self.outline.add_heading(_HEADINGS[element.tag], _flat_text(element))
        elif element.tag == "pre":
            self.outline.add_text(f"```\n{element.text_content().strip(chr(10))}\n```")
        elif element.tag == "table" and _holds_data(element):
            self.outline.add_text(" ".join(map(_flat_text, element.findall("caption"))))
            rows = (map(_flat_text, row.xpath("td|th")) for row in element.iter("tr"))
            self.outline.add_text(table_text(map(list, rows)))
        else:
            self._walk_children(element)

    def end_block(self) -> None:
        lines = [line.strip() for line in "".join(self._pieces).split("\n")]
        if "".join(lines) != "-":  # A bullet waits for the paragraph inside its item.
            self.outline.add_text("\n".join(lines))
            self._pieces = []

    def _walk_children(self, element: Any) -> None:
        self._pieces.append({"br": "\n", "li": "- "}.get(element.tag, ""))
        self._add(element.text)
        for child in element:
            self.walk(child)
            self._add(child.tail)
        if element.tag in _BLOCKS:
            self.end_block()
            self._pieces = []

    def _add(self, text: str | None) -> None:
        if text and (text.strip() or self._pieces[-1:] != ["- "]):
            self._pieces.append(re.sub(r"\s+", " ", text))


def _holds_data(table: Any) -> bool:
    """Older pages and emails use tables for layout."""
    return not table.xpath(".//table|.//h1|.//h2|.//h3|.//pre") and bool(table.xpath(".//tr"))


def _flat_text(element: Any) -> str:
    for child in element.iterdescendants("br", *_BLOCKS):
        child.text, child.tail = f" {child.text or ''}", f" {child.tail or ''}"
    return str(element.text_content())
