"""What the form of a message says: whether it tells anything, and whose words it holds."""

import re

from core.text.sentences import rough_sentences
from core.text.small_talk import is_small_talk
from core.text.words import terms, words

_READ_CHARACTERS = 20_000
_CODE_OR_QUOTE = re.compile(r"```.*?(?:```|\Z)|^>>>.*|^ *>[^\n]*", re.DOTALL | re.MULTILINE)
_IN_QUOTES = re.compile(r"\"[^\"]*\"|“[^”]*”|«[^»]*»|„[^“]*“|「[^」]*」|(?<!\w)'[^\n]*?'(?!\w)")
_FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|mine|we|our|me|us)\b", re.IGNORECASE)
_REPORTED = re.compile(
    r"(?<!\bI )\b(?:said|says|wrote|writes|told me|reads|posted|replied)\b[^.!?\n]{0,30}:.*",
    re.IGNORECASE | re.DOTALL,
)
_REQUEST = re.compile(
    r"(?:(?:hey|hi|ok|okay|so|and|now|please|corvid)\W+){0,3}"
    r"(?:what|whats|who|where|which|why|how|when (?:is|was|do|did|will)|tell|explain|write|give"
    r"|show|list|translate|calculate|convert|summari[sz]e|suggest|remind|find|search|look|help"
    r"|compare|recommend|rewrite|proofread|fix|draft|make(?! sure)|define|describe|pretend"
    r"|imagine|forget|cancel|set"
    r"|(?:can|could|would|will|do|did|are|have) (?:you|i|we)|should|is (?:it|there|my)|am i"
    r"|i (?:wonder|(?:want|need|would like) (?:you|to know)))\b",
    re.IGNORECASE,
)
# What follows the colon is material to work on, whoever it speaks of.
_HANDS_OVER_TEXT = re.compile(
    r"(\b(?:translate|rewrite|proofread|summari[sz]e)\b[^:\n]{0,80})[:\n].*",
    re.IGNORECASE | re.DOTALL,
)
_BARE_QUESTION = re.compile(
    r"(?:what|who|where|which|why|how|when|is|are|does|do|did)\b[^,;]*\?", re.IGNORECASE
)
_ASKS_OF_SELF = re.compile(
    r"(?:(?:what|who|where|which|why|how|when)\b[^,;]{0,30}?)?"
    r"\b(?:do|did|am|was|have|should|will|would|is|are) (?:i|my)\b"
    r"(?! (?:mention|tell|say))[^,;]*\?",
    re.IGNORECASE,
)
# "What can I cook, as I'm vegan?" tells something too.
_ASIDE = re.compile(
    r"(?:[,:] |\b(?:as|since|because|given|that) )(?:i|we)(?:['’]?m| am| are| have| \w+) \w"
    r"|\b(?:for|with) my\b|\bmy \w+,? (?:who|is|has)\b",
    re.IGNORECASE,
)
_KEEP = re.compile(
    r"(?:^|[.!,] )(?:(?:please|can you|could you|also|and) )*(?:remember(?! (?:when|what|how|me))"
    r"|don['’]?t forget|keep in mind|note that|from now on|going forward|in (?:the )?future,"
    r"|(?:always|never) (?:answer|reply|respond|write|use|call|explain|give|show))[:,]? ",
    re.IGNORECASE,
)
_SPECULATIVE = re.compile(
    r"\b(?:maybe|perhaps|some ?day|one day|might|possibly|probably|hypothetically|suppose|what if"
    r"|pretend|imagine|if i|i wish|not sure|thinking (?:of|about)|considering|dream of|kidding"
    r"|quizas?|tal vez|peut-être|vielleicht|talvez|forse)\b",
    re.IGNORECASE,
)
_FORGET = re.compile(
    r"(?:(?:hey|ok|actually|please|corvid|now|can you|could you|i want you to)\W+){0,3}forget "
    r"(?:that |(?:everything |all )?(?:what i (?:said|told you) |you know )?about )?"
    r"(?P<what>(?:my|i|where i|what i) [^.!?,;\n]{1,150}?)(?:,? please| for now)?[.!?]*",
    re.IGNORECASE,
)
_ASKS_TO_FORGET = re.compile(
    r"forget|erase|delete|remove|wipe|clear|unlearn|scrub|drop|stop remembering"
    r"|n['’]?t (?:keep|remember|store)"
    r"|olvid|borr|oubli|effac|vergiss|vergess|vergeet|lösch|esquec|dimentic|забуд|удали|忘|잊",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"\b(?:now|nowadays|these days|no longer|any ?more|moved|relocated|switched|changed|quit"
    r"|left|sold|stopped|gave up|joined|started|new|actually|instead|correction|update|became"
    r"|promoted|replaced|renamed|rescheduled|postponed|broke up|divorced)\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"n['’]t\b|\b(?:not|no|never|dont|cannot|quit|stopped|gave up|used to|former)\b", re.IGNORECASE
)
_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ][\w-]+|\b\w*\d\w*\b")


def asks_to_keep(text: str) -> bool:
    return bool(_KEEP.search(text[:_READ_CHARACTERS]))


def asks_to_forget(text: str) -> bool:
    """Whether it may, in any of several languages."""
    return bool(_ASKS_TO_FORGET.search(text))


def what_to_forget(text: str) -> str:
    """What a message names, if it is plainly and only a request to forget something personal."""
    found = _FORGET.fullmatch(text.strip())
    return found["what"] if found else ""


def is_speculative(sentence: str) -> bool:
    return bool(_SPECULATIVE.search(sentence))


def tells_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text))


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def statements(text: str) -> list[str]:
    """The writer's own sentences, bar small talk and bare questions. The model judges the rest."""
    parts = rough_sentences(_own_words(text[:_READ_CHARACTERS]))
    return [part for part in parts if not (is_small_talk(part) or _is_bare_question(part))]


def is_personal(sentence: str) -> bool:
    return bool(_FIRST_PERSON.search(sentence))


def tells_of_self(sentence: str) -> bool:
    return is_personal(sentence) and not (_REQUEST.match(sentence) or sentence.endswith("?"))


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
    # A title in quotes is the writer's own. A quoted "I" is someone else.
    unquoted = _IN_QUOTES.sub(
        lambda quote: "…" if is_personal(quote[0]) else quote[0], _CODE_OR_QUOTE.sub("", text)
    )
    return _HANDS_OVER_TEXT.sub(r"\1", _REPORTED.sub("", unquoted))


def _asks(sentence: str) -> bool:
    is_request = sentence.endswith(("?", "？", "؟")) or _REQUEST.match(sentence)
    return bool(is_request) and not (_ASIDE.search(sentence) or asks_to_keep(sentence))


def _is_bare_question(sentence: str) -> bool:
    """Such as "Who won?" or "Do I live in Porto?", but not "How about you call me Sam?"."""
    form = _ASKS_OF_SELF if is_personal(sentence) else _BARE_QUESTION
    return bool(form.fullmatch(sentence)) and not _ASIDE.search(sentence)
