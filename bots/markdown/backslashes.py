"""Backslashes that are no Markdown escapes: those of paths and regular expressions."""

import re
from functools import lru_cache

from markdown_it.rules_inline import StateInline, escape

_WORD = re.compile(r"\S+")
_SHOWS_IT_IS_VERBATIM = re.compile(
    r"""
      (?<!\\)(?:\\\\)*\\(?:[^\W_]|(?<!\d\\)\.)  # \U or \. escapes nothing; "1\." does
    | (?<![^\W_])[A-Za-z]:\\(?!\\)              # a drive
    | [\w%.]\\\*+[.\\]\w                        # logs\*.tmp
    | ^[("'*]*\\\\[^\W_][\w.-]{2,}[^\\]*$       # a server alone
    """,
    re.VERBOSE,
)
_ENDS_A_FOLDER = re.compile(r"\w\\")
# What a path takes along after a backslash. Two closing stars are left to end a bold run.
_WITH_ITS_MARKS = re.compile(r"\\(?:_+|\*+\.\*?|\*+(?=[\\\w])|\*(?!\*))?")


def backslash(state: StateInline, silent: bool) -> bool:
    """Stands in for CommonMark's rule, which drops a backslash before any punctuation."""
    at = state.pos
    if state.src[at] != "\\":
        return False
    if at not in _verbatim_positions(state.src) and state.src[at + 1 : at + 2] != "\n":
        return escape(state, silent)
    found = _WITH_ITS_MARKS.match(state.src, at, state.posMax)
    assert found
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


@lru_cache(maxsize=1)
def _verbatim_positions(source: str) -> frozenset[int]:
    """A path may hold spaces, so one verbatim word vouches for the others on its line."""
    positions: set[int] = set()
    for line in re.finditer(r".+", source):
        words = [word for word in _WORD.finditer(source, *line.span()) if "\\" in word[0]]
        is_sure = [bool(_SHOWS_IT_IS_VERBATIM.search(word[0])) for word in words]
        if any(is_sure):
            for word, sure in zip(words, is_sure, strict=True):
                if sure or _ENDS_A_FOLDER.search(word[0]):
                    positions.update(range(*word.span()))
    return frozenset(positions)
