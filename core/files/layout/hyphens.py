"""Joins the words that were broken at the end of a line."""

import re

from core.files.layout.rows import LINE_END_HYPHEN

_BROKEN_WORD = re.compile(rf"\b(\w+){LINE_END_HYPHEN}(\w*)")


def with_whole_words(texts: list[str]) -> list[str]:
    """A hyphen that ends a line stays only if the file's own words show it to be a real one."""
    if not any(LINE_END_HYPHEN in text for text in texts):
        return texts
    words = set(re.findall(r"\w+", " ".join(texts).replace(LINE_END_HYPHEN, "").casefold()))
    compounds = set(re.findall(r"\b\w+-\w+", " ".join(texts).casefold()))

    def mend(found: re.Match[str]) -> str:
        head, tail = found.groups()
        is_real = (
            not (head.isalpha() and tail[:1].islower())
            or f"{head}-{tail}".casefold() in compounds
            or (min(len(head), len(tail)) > 3 and {head.casefold(), tail.casefold()} <= words)
        )
        return f"{head}-{tail}" if is_real else head + tail

    return [_BROKEN_WORD.sub(mend, text) if LINE_END_HYPHEN in text else text for text in texts]
