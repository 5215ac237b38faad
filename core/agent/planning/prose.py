"""Markdown as plain sentences, each of which still makes sense when picked out alone."""

import re

_TABLE = re.compile(r"^(\|.*\|)[ \t]*\n\|[ :|-]+\|[ \t]*\n((?:\|.*\n?)*)", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]\n]+)\]\([^()\s]+\)")
_MARKUP = re.compile(r"^[ \t]*(?:```.*|#{1,6} |[-*] )|\*\*|`", re.MULTILINE)
# A long line that stops mid-sentence was wrapped by an editor.
_WRAPPED = re.compile(r"(?<=[^\n]{60})(?<![.!?:|])\n[ \t]*(?=[\w(\"`\[])(?!\d+\. )")


def as_prose(markdown: str) -> str:
    text = _TABLE.sub(_rows_as_sentences, _WRAPPED.sub(" ", markdown))
    return _MARKUP.sub("", _LINK.sub(r"\1", text)).strip()


def _rows_as_sentences(table: re.Match[str]) -> str:
    names, lines = _cells(table[1]), []
    for row in table[2].splitlines():
        pairs = zip(names, _cells(row), strict=False)
        said = (f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
        lines.append("; ".join(part.rstrip(".") for part in said) + ".\n")
    return "".join(lines)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().removeprefix("|").removesuffix("|").split("|")]
