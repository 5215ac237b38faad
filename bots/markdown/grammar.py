"""CommonMark with tables, adjusted where the standard misreads what models write."""

import re
from unicodedata import east_asian_width

from linkify_it import LinkifyIt  # type: ignore[import-untyped]
from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from bots.markdown.backslashes import backslash
from bots.markdown.formulas import formula_block, inline_formula

MAX_NESTING = 40
_PRODUCT = re.compile(r"[A-Za-z0-9)]\*[A-Za-z0-9(]|[0-9)]\*\*[0-9(]")


class _State(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:
        scanned = super().scanDelims(start, canSplitWord)
        end = start + scanned.length
        before = self.src[start - 1] if start else " "
        after = self.src[end] if end < self.posMax else " "
        if _PRODUCT.fullmatch(before + self.src[start:end] + after):
            return Scanned(False, scanned.can_close, scanned.length)  # 2*3*4 is arithmetic
        if canSplitWord and {east_asian_width(before), east_asian_width(after)} & {"W", "F"}:
            # CommonMark wants a space beside **「quoted」** words, and CJK text has none.
            return Scanned(not after.isspace(), not before.isspace(), scanned.length)
        return scanned


class _Inline(ParserInline):
    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        state = _State(src, md, env, tokens)
        self.tokenize(state)
        for rule in self.ruler2.getRules(""):
            rule(state)
        return state.tokens


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Joins a row's surplus cells to its last one; the standard rule drops them."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    rows: dict[int, list[Token]] = {}
    for token in state.tokens[first:]:
        if token.type == "inline" and token.map:
            rows.setdefault(token.map[0], []).append(token)
    for line, cells in rows.items():
        written = escapedSplit(getLine(state, line).strip().removeprefix("|"))
        surplus = "|".join(written[len(cells) :]).rstrip("| ")
        if surplus:
            cells[-1].content += f" |{surplus}"
    return True


class _BareLinks(LinkifyIt):  # type: ignore[misc]
    def test_schema_at(self, text: str, name: str, position: int) -> int:
        """The colon in "see https://example.com/a: it says" is not part of the address."""
        length = super().test_schema_at(text, name, position)
        return len(text[position : position + length].rstrip(":"))


class Grammar(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("js-default", {"linkify": True, "maxNesting": MAX_NESTING})
        self.inline = _Inline()
        self.inline.ruler.at("escape", backslash)
        self.inline.ruler.before("escape", "formula", inline_formula)
        self.block.ruler.before("table", "formula", formula_block, {"alt": ["paragraph"]})
        self.block.ruler.at("table", _whole_table, {"alt": ["paragraph"]})
        self.disable("reference")  # "[1]: source" lines are citations, and must stay visible
        # "setup.py" is a file, not a site in Paraguay.
        self.linkify = _BareLinks(options={"fuzzy_link": False, "fuzzy_email": False})
        self.linkify.add("//", None)

    # Addresses stay as written: each dialect decides what may become a link.
    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link
