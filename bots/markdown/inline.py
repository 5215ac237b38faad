"""Inline Markdown as styled spans."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from markdown_it.tree import SyntaxTreeNode

from bots.markdown.blocks import Span

# Anything else as a target could be a mention: Slack reads <!channel|text> as a ping.
_LINKABLE = re.compile(r"(https?://|mailto:)\S", re.IGNORECASE)
_LINE_BREAK_TAG = re.compile(r"<br ?/?>")
_PLAIN = Span("")


def lines_of(node: SyntaxTreeNode) -> list[tuple[Span, ...]]:
    """The spans inside `node`, one tuple for each line."""
    lines: list[list[Span]] = [[]]
    for span in _children(node, _PLAIN):
        first, *rest = span.text.split("\n")
        lines[-1].append(replace(span, text=first))
        lines.extend([replace(span, text=text)] for text in rest)
    return [_merged(line) for line in lines]


def _merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    runs = groupby((span for span in spans if span.text), lambda span: replace(span, text=""))
    return tuple(replace(style, text="".join(span.text for span in run)) for style, run in runs)


def _children(node: SyntaxTreeNode, style: Span) -> Iterator[Span]:
    for child in node.children:
        yield from _spans(child, style)


def _spans(node: SyntaxTreeNode, style: Span) -> Iterator[Span]:
    match node.type:
        case "softbreak" | "hardbreak":
            yield Span("\n")
        case "code_inline":
            yield replace(style, text=node.content, code=True)
        case "strong" if _is_dunder(node):
            yield replace(style, text=f"__{node.children[0].content}__")
        case "strong":
            yield from _children(node, replace(style, bold=True))
        case "em":
            yield from _children(node, replace(style, italic=True))
        case "s":
            yield from _children(node, replace(style, struck=True))
        case "link" | "image":
            yield from _link(node, style)
        case "inline":
            yield from _children(node, style)
        case _:
            yield replace(style, text=_LINE_BREAK_TAG.sub("\n", node.content))


def _is_dunder(node: SyntaxTreeNode) -> bool:
    """Whether this is Python's __init__, and not a bold word."""
    if node.markup != "__" or [child.type for child in node.children] != ["text"]:
        return False
    return bool(re.fullmatch("[a-z_]+", node.children[0].content))


def _link(node: SyntaxTreeNode, style: Span) -> Iterator[Span]:
    target = str(node.attrs.get("href") or node.attrs.get("src") or "")
    if _LINKABLE.match(target) and not style.href:
        linked = replace(style, href=target)
        label = list(_children(node, linked))
        has_label = any(span.text.strip() for span in label)
        yield from label if has_label else [replace(linked, text=target)]
    else:
        yield from _children(node, style)
        if target and node.info != "auto":
            yield replace(style, text=f" ({target})")
    if title := node.attrs.get("title"):
        yield replace(style, text=f" ({title})")
