"""A message as separate statements, so that one can be erased and the others stay."""

import re
from collections.abc import Callable

from core.text.erased_words import FORGOTTEN, replace_parts
from core.text.sentences import rough_sentences

_SUBJECT = r"(?i:i|my|we|our|he|she|they|his|her|please)\b"
_AND = "and|but|und|aber|et|mais|y|pero"
_LINK = rf"(?:{_AND}|so|also|plus|because|since|as|while|though)"
# "Salt and pepper" and "Marks and Spencer" are one thing. A subject or a whole phrase is another.
_JOINT = re.compile(
    rf"(?:[,;]| [-–—])? (?:{_LINK} )+(?={_SUBJECT})|(?:,| [-–—]) (?={_SUBJECT})|; |[，；]"
    rf"|,? (?:{_AND}) (?=[a-z'’]+ [^\s,]+ \S)"
)
_CUT = "\0"
_AFTER_CUT = re.compile(rf"{_CUT}(?:[,;，； –—-]|{_LINK}\b)*")


def clauses(text: str) -> list[str]:
    """In order, each as it stands in the text."""
    return [clause for sentence in rough_sentences(text) for clause in clauses_of(sentence)]


def clauses_of(sentence: str) -> list[str]:
    return [clause for part in _JOINT.split(sentence) if (clause := part.strip())]


def without(text: str, is_unwanted: Callable[[str], bool]) -> str:
    """The text with some clauses left out; empty if nothing else is left."""
    cut = replace_parts(text, clauses(text), is_unwanted, _CUT)
    if cut == text:
        return text
    rest = _AFTER_CUT.sub(_CUT, cut)
    # A cut that ends a sentence takes the word that led to it, and leaves the stop.
    rest = re.sub(rf"(?<=[^\s.!?。{_CUT}])(?:[,;，； –—-]|\b{_LINK}\b)+{_CUT}+", ". ", rest)
    rest = re.sub(r" +(?=\n)", "", rest.replace(_CUT, "")).strip()
    return rest if re.search(r"\w", rest.replace(FORGOTTEN, "")) else ""
