"""LaTeX, which neither platform renders. It is set as code, where nothing in it is markup."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_MOST_LINES = 60
_COMMAND = re.compile(r"(?<!\\)\\[A-Za-z]")
_INLINE = re.compile(
    r"""
      \\\((?P<round>(?:(?!\\[()]).){1,1000})\\\)
    | \\\[(?P<square>(?:(?!\\[\[\]]).){1,1000})\\\]
    | \$\$(?P<double>[^$`]{1,1000})\$\$
    | (?<![\w$])\$(?!\s)(?P<single>[^$`\n]{1,300})(?<![\s\\])\$(?!\w)
    """,
    re.VERBOSE | re.DOTALL,
)
_WITHIN_A_PATH = re.compile(r"(?:\\\w[^\s\\$]*|\b[A-Z]:)\Z")  # or a regular expression
_OPENING = re.compile(r"\\\[|\$\$|\\begin\{([A-Za-z*]+)\}")


def inline_formula(state: StateInline, silent: bool) -> bool:
    found = _INLINE.match(state.src, state.pos, state.posMax)
    if not found or _WITHIN_A_PATH.search(state.src, max(state.pos - 100, 0), state.pos):
        return False
    delimiters = str(found.lastgroup)
    if not _is_formula(delimiters, inside := found[delimiters]):
        return False
    if not silent:
        state.push("code_inline", "code", 0).content = " ".join(inside.split())
    state.pos = found.end()
    return True


def formula_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One that has its lines to itself, which may look like lists or a heading's underline."""
    first = state.bMarks[start] + state.tShift[start]
    if not (opening := _OPENING.match(state.src, first, state.eMarks[start])):
        return False
    closing = rf"\end{{{opening[1]}}}" if opening[1] else opening[0].replace("[", "]")
    lines: list[str] = []
    for number in range(start, min(end, start + _MOST_LINES)):
        lines.append(state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]])
        if closing in lines[-1][len(opening[0]) if number == start else 0 :]:
            break
    whole = "\n".join(lines).rstrip()
    inside, closed, after = whole[len(opening[0]) :].partition(closing)
    if after or not closed or not _is_formula("square" if closing == r"\]" else "double", inside):
        return False
    if not silent:
        state.push("code_block", "code", 0).content = whole if opening[1] else inside.strip()
        state.line = start + len(lines)
    return True


def _is_formula(delimiters: str, inside: str) -> bool:
    r"""\[1\] is an escaped citation, and dollars are mostly money."""
    if _COMMAND.search(inside):
        return True
    if delimiters == "square":
        return inside != inside.strip() and bool(re.search(r"[=+^<>/]", inside))
    return bool(re.search(r"\^|_\{", inside) if delimiters == "single" else inside.strip())
