"""Markdown text as a flat list of lines and code blocks."""

import re
from collections.abc import Iterator
from dataclasses import replace

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from bots.markdown.blocks import Block, Code, Line, Span, text_of
from bots.markdown.grammar import MAX_NESTING, Grammar
from bots.markdown.inline import lines_of
from bots.markdown.tables import table_blocks

_GRAMMAR = Grammar()
_LANGUAGE = re.compile(r"[A-Za-z0-9_+#.-]{0,20}")
_UNFINISHED_MARK = re.compile(r"(?<!\w)(\*+|~~)(?=\S)|[*~]+$|`")
_UNFINISHED_LINK = re.compile(r"\[([^\[\]\n]*)\]\([^\s)]*\Z")
_RULE = Span("─" * 12)
_MAX_GROWTH = 10_000  # characters; a table repeats its headings or its padding in every row


def parse(text: str, *, draft: bool = False) -> list[Block]:
    """Text that cannot be laid out whole, or in about its own room, is kept as written."""
    tokens = _GRAMMAR.parse(_UNFINISHED_LINK.sub(r"\1", text) if draft else text)
    if _too_deep(tokens):
        return [Code(text)]
    blocks = list(_siblings(SyntaxTreeNode(tokens), Line(())))
    if sum(len(text_of(block)) for block in blocks) > 2 * len(text) + _MAX_GROWTH:
        return [Code(text)]
    if draft and blocks and isinstance(last := blocks[-1], Line):
        blocks[-1] = replace(last, spans=tuple(map(_without_open_marks, last.spans)))
    return blocks


def _too_deep(tokens: list[Token]) -> bool:
    """The parser silently drops whatever lies past its nesting limit."""
    return any(t.level >= MAX_NESTING - 1 or _too_deep(t.children or []) for t in tokens)


def _without_open_marks(span: Span) -> Span:
    if span.code or span.href:
        return span
    return replace(span, text=_UNFINISHED_MARK.sub("", span.text))


def _siblings(parent: SyntaxTreeNode, around: Line) -> Iterator[Block]:
    """The blocks under `parent`. `around` carries the quotes and lists that enclose them."""
    for position, node in enumerate(parent.children):
        blocks = list(_blocks(node, around))
        if blocks and position and not around.depth:
            blocks[0] = replace(blocks[0], gap=True)
        yield from blocks


def _blocks(node: SyntaxTreeNode, around: Line) -> Iterator[Block]:
    match node.type:
        case "fence" | "code_block":
            yield _code(node)
        case "bullet_list" | "ordered_list":
            yield from _list(node, replace(around, depth=around.depth + 1))
        case "blockquote":
            yield from _siblings(node, replace(around, quoted=True))
        case "table":
            yield from table_blocks(node)
        case "hr":
            yield replace(around, spans=(_RULE,))
        case _:
            heading = int(node.tag[1]) if node.type == "heading" else 0
            yield from (replace(around, spans=line, heading=heading) for line in lines_of(node))


def _code(node: SyntaxTreeNode) -> Code:
    text, info = node.content.removesuffix("\n"), node.info.strip()
    if not text:
        return Code(info)
    if _LANGUAGE.fullmatch(info):
        return Code(text, info)
    return Code(f"{info}\n{text}")  # not a language, so it is the code's first line


def _list(node: SyntaxTreeNode, around: Line) -> Iterator[Block]:
    number = -1
    for item in node.children:
        marker = "-"
        if node.type == "ordered_list":
            number = max(int(item.info), number + 1)
            marker = f"{number}."
        blocks = list(_siblings(item, around))
        first = blocks[0] if blocks else None
        if isinstance(first, Line) and not first.marker:
            blocks[0] = replace(first, marker=marker)
        else:
            yield replace(around, marker=marker)
        yield from blocks
