"""Tables, which neither platform's Markdown has: aligned text if narrow, else a list."""

from dataclasses import replace

from markdown_it.tree import SyntaxTreeNode
from wcwidth import wcswidth

from bots.markdown.blocks import Block, Code, Line, Span, plain
from bots.markdown.inline import lines_of

# A wider code block wraps in a thread's side panel, and its columns fall apart.
_MAX_COLUMNS = 60

_Cell = tuple[Span, ...]


def table_blocks(table: SyntaxTreeNode) -> list[Block]:
    rows = [[_cell(cell) for cell in row.children] for row in table.walk() if row.type == "tr"]
    has_links = any(span.href for row in rows for cell in row for span in cell)
    widths = [max(_width(cell) for cell in column) for column in zip(*rows, strict=True)]
    if has_links or sum(widths) + 2 * (len(widths) - 1) > _MAX_COLUMNS:
        return _listed(rows[0], rows[1:])
    to_right = ["right" in str(cell.attrs.get("style")) for cell in table[0][0].children]
    lines = [_aligned(row, widths, to_right) for row in rows]
    lines.insert(1, "  ".join("-" * width for width in widths))
    return [Code("\n".join(lines))]


def _cell(node: SyntaxTreeNode) -> _Cell:
    return tuple(span for line in lines_of(node) for span in (Span(" "), *line))[1:]


def _width(cell: _Cell) -> int:
    width: int = wcswidth(plain(cell))
    return width if width >= 0 else len(plain(cell))


def _aligned(row: list[_Cell], widths: list[int], to_right: list[bool]) -> str:
    cells = []
    for cell, width, right in zip(row, widths, to_right, strict=True):
        padding = " " * (width - _width(cell))
        cells.append(padding + plain(cell) if right else plain(cell) + padding)
    return "  ".join(cells).rstrip()


def _listed(header: list[_Cell], rows: list[list[_Cell]]) -> list[Block]:
    if not rows:
        return [Line(name, depth=1, marker="-") for name in header]
    lines: list[Block] = []
    for first, *rest in rows:
        title = tuple(replace(span, bold=True) for span in _labelled(header[0], first))
        lines.append(Line(title, depth=1, marker="-"))
        for name, cell in zip(header[1:], rest, strict=True):
            lines.append(Line(_labelled(name, cell), depth=2, marker="-"))
    return lines


def _labelled(name: _Cell, cell: _Cell) -> _Cell:
    return (*name, Span(": "), *cell) if name else cell
