"""Text to sentences, in any script. The two ways differ in what a doubtful stop counts as."""

import re

_STOP = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)\s+|(?<=[。！？])|\n")
_BREAK = re.compile(
    r"\n+|(?<=[。！？])|(?<=[.!?])[ \t]+(?=[^a-z\[])|(?<=[.!?][\"”)\]*])[ \t]+(?=[^a-z\[])"
)
_UNFINISHED = re.compile(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|St|Jr|Sr|Prof|Gen|Sen|Rep|Gov|Lt|Col|Sgt|No|vs|approx|e\.g|i\.e|"
    r"Jan|Feb|Aug|Sept?|Oct|Nov|Dec)|^\W*\d\d?)\.$(?<!°[CF]\.)"
)


def rough_sentences(text: str) -> list[str]:
    """For chat, which is often all in lower case: any stop but an initial's ends a sentence."""
    return [sentence for part in _STOP.split(text) if (sentence := part.strip())]


def whole_sentences(text: str) -> list[str]:
    """For prose: none ends at an abbreviation or a list's number, or before lower case or "[1]"."""
    pieces, start = [], 0
    for gap in _BREAK.finditer(text):
        tail = text[max(start, gap.start() - 12) : gap.start()]
        if "\n" in gap[0] or not _UNFINISHED.search(tail):
            pieces.append(text[start : gap.start()])
            start = gap.end()
    return [sentence for piece in (*pieces, text[start:]) if (sentence := piece.strip())]
