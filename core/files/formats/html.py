"""HTML, a passage a section, without the site's menus."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree, html

from core.base.errors import CorvidError
from core.files.formats.html_marks import MARKER, spell_out
from core.files.passage import Outline, across, span_of
from core.files.reading import File, Reading

# Not the whole head: where its end tag is left out, the parser puts the article inside it.
_FURNITURE = (
    "//title[not(ancestor::svg)]|//script|//style|//template|//noscript"
    "|//svg[not(@aria-label or title)]|//nav|//select|//iframe"
    "|//*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search']"
    "|//footer[not(ancestor::main or ancestor::article)]"
    "|//a[contains(@class, 'headerlink') or contains(@class, 'hash-link')]"
)
_MAIN = "self::main or @role='main'"
# Browsers read on past these, and the parser does not.
_END_TAGS = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    "p", "div", "section", "article", "aside", "header", "footer", "blockquote", "ul", "ol", "li",
    "dl", "dt", "dd", "details", "summary", "figure", "figcaption", "hr", "table", "tr", "td", "th",
    "caption", "pre", "main", "form", "address", *_HEADINGS,
}  # fmt: skip


def parse_html(text: str) -> Any:
    """The root element of any text, however broken, unless part of it would be lost."""
    # Tags that are never closed nest ever deeper: `huge_tree` allows 2,048 levels, and not 256.
    parser = html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root = etree.fromstring(_END_TAGS.sub("", text).encode("utf-8", "replace"), parser)
    if any("depth" in error.message for error in parser.error_log.filter_from_fatals()):
        raise CorvidError("its tags are nested too deeply, or never closed")
    return html.Element("html") if root is None else root


def read(file: File) -> Reading:
    root = parse_html(file.markup)
    title = root.xpath("string(//title[not(ancestor::svg)])")
    for element in root.xpath(_FURNITURE):
        if element.getparent() is not None:
            element.drop_tree()
    spell_out(root, file.url)
    reader = _Reader()
    if not root.xpath("//h1") and root.text_content().strip():
        reader.outline.add_heading(0, title)
    landmarks = root.xpath(f"//*[{_MAIN}][normalize-space()][not(ancestor::*[{_MAIN}])]")
    for part in landmarks or [root]:
        reader.walk(part)
    return Reading(reader.outline.finish())


class _Reader:
    def __init__(self) -> None:
        self.outline = Outline()
        self._pieces: list[str] = []
        self._marker = ""  # of a list item, waiting for the item's first text

    def walk(self, root: Any) -> None:
        walker = etree.iterwalk(root, events=("start", "end"))
        for event, element in walker:
            if element.tag in _BLOCKS:
                self._end_block()
            if event == "end":
                if element.tag == "li":
                    self._marker = ""
                self._add(None if element is root else element.tail)
            elif self._take_whole(element):
                walker.skip_subtree()
            else:
                if element.tag == "li":
                    self._marker += element.get(MARKER, "- ")
                self._pieces.append("\n" if element.tag == "br" else "")
                self._add(element.text)
        self._end_block()

    def _take_whole(self, element: Any) -> bool:
        """Read a heading, code or a table. False for anything else."""
        if element.tag in _HEADINGS:
            self.outline.add_heading(_HEADINGS[element.tag], _flat_text(element))
        elif element.tag == "pre":
            self.outline.add_text(f"```\n{_code(element)}\n```")
        elif element.tag == "table" and _holds_data(element):
            self.outline.add_text(" ".join(map(_flat_text, element.findall("caption"))))
            self.outline.add_table(_rows(element))
        else:
            return False
        return True

    def _end_block(self) -> None:
        lines = [line.strip() for line in "".join(self._pieces).split("\n")]
        if any(lines):
            self.outline.add_text(self._marker + "\n".join(lines).strip())
            self._marker = ""
        self._pieces = []

    def _add(self, text: str | None) -> None:
        if text:
            self._pieces.append(re.sub(r"\s+", " ", text))


def _holds_data(table: Any) -> bool:
    """Older pages and emails use tables for layout, and leave cells outside of any row."""
    odd = ".//table|.//h1|.//h2|.//h3|.//pre|.//td[not(parent::tr)]"
    return not table.xpath(odd) and bool(table.xpath(".//tr"))


def _rows(table: Any) -> Iterator[list[str]]:
    """A cell that spans rows is repeated in each of them."""
    above: dict[int, tuple[list[str], int]] = {}  # by column: the cell, and the last row it covers
    for number, row in enumerate(table.iter("tr")):
        texts: list[str] = []
        for cell in [*row.xpath("td|th"), None]:
            while (spanning := above.get(len(texts))) and spanning[1] >= number:
                texts += spanning[0]
            if cell is not None:
                own = across(_flat_text(cell), span_of(cell.get("colspan")))
                above[len(texts)] = own, number + span_of(cell.get("rowspan")) - 1
                texts += own
        yield texts


def _code(pre: Any) -> str:
    """Highlighters end each line with a tag, and not with a line break."""
    for line in pre.xpath(".//br|.//div[not(.//br or .//div)]"):
        if line.tag == "br" or "\n" not in f"{line.text_content()[-1:]}{line.tail or ''}":
            line.tail = f"\n{line.tail or ''}"
    return str(pre.text_content()).strip("\n")


def _flat_text(element: Any) -> str:
    for child in element.iterdescendants("br", *_BLOCKS):
        marker = child.attrib.pop(MARKER, "")
        child.text, child.tail = f" {marker}{child.text or ''}", f" {child.tail or ''}"
    return str(element.text_content())
