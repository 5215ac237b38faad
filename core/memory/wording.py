"""What the form of a message says: whether it tells anything, and whose words it holds."""

import re

from core.text.escaping import MASK
from core.text.language import is_foreign
from core.text.sentences import rough_sentences
from core.text.small_talk import is_small_talk
from core.text.words import terms, words

_READ_CHARACTERS = 4000
_CODE_OR_QUOTE = re.compile(r"```.*?(?:```|\Z)|^>>>.*|^ *>[^\n]*", re.DOTALL | re.MULTILINE)
_IN_QUOTES = re.compile(r"\"[^\"]*\"|“[^”]*”|«[^»]*»|„[^“]*“|「[^」]*」|(?<!\w)'[^\n]*?'(?!\w)")
_FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|mine|we|our|call me)\b", re.IGNORECASE)
_REPORTED = re.compile(
    r"(?<!\bI )\b(?:said|says|wrote|writes|told me|reads|posted|replied)\b[^.!?\n]{0,30}:.*"
    r"|(?<!\bI )\b(?:said|says|wrote|claims)\b,? (?=I\b|my\b)[^\n]*",
    re.IGNORECASE | re.DOTALL,
)
_REQUEST = re.compile(
    r"(?:(?:hey|hi|ok|okay|so|and|now|please|corvid)\W+){0,3}"
    r"(?:what|whats|who|where|which|why|how|when (?:is|was|do|did|will)|tell|explain|write|give"
    r"|show|list|translate|calculate|convert|summari[sz]e|suggest|remind|find|search|look|help"
    r"|rewrite|proofread|fix|draft|make|define|describe|pretend|imagine|forget|cancel|set"
    r"|(?:can|could|would|will|do|did|are|have) (?:you|i|we)|should|is (?:it|there|my)|am i"
    r"|i (?:wonder|(?:want|need|would like) (?:you|to know)))\b",
    re.IGNORECASE,
)
# What follows such an opening is material to work on, whoever it speaks of.
_HANDS_OVER_TEXT = re.compile(
    r"\W*(?:(?:please|can you|could you) )*(?:translate|rewrite|proofread|summari[sz]e|fix|improve"
    r"|pretend|imagine|here(?:['’]s| is) (?:a|an|the|what))\b",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"(?:^|, |\b(?:as|since|because|given) )(?:i['’]?m|i am|i have) \w", re.I)
_KEEP = re.compile(
    r"(?:^|[.!,] )(?:(?:please|can you|could you|also|and) )*(?:remember(?! (?:when|what|how|me))"
    r"|don['’]?t forget|keep in mind|note that)\b[:,]? ",
    re.IGNORECASE,
)
_SPECULATIVE = re.compile(
    r"\b(?:maybe|perhaps|some ?day|one day|might|possibly|probably|hypothetically|suppose|what if"
    r"|if i|i wish|not sure|thinking (?:of|about)|considering|dream of|kidding|quizas?|tal vez"
    r"|peut-être|vielleicht|talvez|forse)\b",
    re.IGNORECASE,
)
_FORGET = re.compile(
    r"(?:(?:hey|ok|actually|please|corvid|now|can you|could you|i want you to)\W+){0,3}forget "
    r"(?:that |(?:everything |all )?(?:what i (?:said|told you) |you know )?about )?"
    r"(?P<what>(?:my|i|where i|what i) [^.!?,;\n]{1,150}?)(?:,? please)?[.!?]*",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"n['’]t\b|\b(?:not|no|never|dont|cannot|quit|stopped|gave up|used to|former)\b", re.IGNORECASE
)
_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ][\w-]+|\b\w*\d\w*\b")


def asks_to_keep(text: str) -> bool:
    return bool(_KEEP.search(text[:_READ_CHARACTERS]))


def what_to_forget(text: str) -> str:
    """What a message names, if it is plainly and only a request to forget something personal."""
    found = _FORGET.fullmatch(text.strip())
    return found["what"] if found else ""


def is_speculative(sentence: str) -> bool:
    return bool(_SPECULATIVE.search(sentence))


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def statements(text: str) -> list[str]:
    """The sentences in which the writer tells something of themselves, in their own words."""
    own = _own_words(text[:_READ_CHARACTERS])
    # The tests for a statement know English alone, so the model judges other languages.
    anything_goes = asks_to_keep(own) or is_foreign(own)
    return [sentence for sentence in rough_sentences(own) if _tells(sentence, anything_goes)]


def only_asks(text: str) -> bool:
    """Whether a message is all questions and orders."""
    parts = rough_sentences(text[:_READ_CHARACTERS])
    return all(_asks(part) or is_small_talk(part) for part in parts)


def names(text: str) -> set[str]:
    """The terms of the proper names and numbers in a text."""
    return set(terms(" ".join(_NAME.findall(text))))


def is_backed(claim: str, source: str, share: float = 1.0) -> bool:
    """Whether `source` has all the names and numbers of `claim`, and this share of its terms."""
    wanted, held = set(terms(claim)), set(terms(source))
    if not wanted:  # a name such as Will is also a stop word
        return bool(words(claim)) and set(words(claim)) <= set(words(source))
    return names(claim) <= held and len(wanted & held) >= share * len(wanted)


def _own_words(text: str) -> str:
    if _HANDS_OVER_TEXT.match(text):
        return ""
    # A title in quotes is the writer's own. A quoted "I" is someone else.
    unquoted = _IN_QUOTES.sub(
        lambda quote: "…" if _FIRST_PERSON.search(quote[0]) else quote[0],
        _CODE_OR_QUOTE.sub("", text),
    )
    return _REPORTED.sub("", unquoted)


def _asks(sentence: str) -> bool:
    is_request = sentence.endswith(("?", "？", "؟")) or _REQUEST.match(sentence)
    return bool(is_request) and not (_ASIDE.search(sentence) or asks_to_keep(sentence))


def _tells(sentence: str, anything_goes: bool) -> bool:
    if _asks(sentence) or is_small_talk(sentence) or MASK in sentence:
        return False
    return anything_goes or bool(_FIRST_PERSON.search(sentence))
