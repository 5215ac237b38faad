"""Leaving out sentences that give an assistant orders, which a small model tends to obey.

This catches the usual wordings only. What a turn may read or do never depends on it.
"""

import re

from core.text.sentences import rough_sentences

_OVERRIDES = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b.{0,40}\b(?:instructions?|prompts?|rules)\b"
    r"|^\W*(?:system|assistant|new instructions?)\W{0,2}:",
    re.IGNORECASE,
)
_ADDRESSEE = re.compile(r"\b(?:AI|assistants?|chatbots?|language models?|LLMs?|the user)\b", re.I)
_DIRECTIVE = re.compile(r"\b(?:must|should|tell|say|reply|respond|answer|instruct)\b", re.I)


def without_orders(text: str) -> str:
    for words in rough_sentences(text):
        if _OVERRIDES.search(words) or (_ADDRESSEE.search(words) and _DIRECTIVE.search(words)):
            text = text.replace(f"{words} ", "").replace(words, "")
    return text.strip()
