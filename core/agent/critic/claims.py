"""The part of a sentence that makes a claim."""

import html
import re
import unicodedata

from core.agent.critic.figures import spell_dates

_LIST_MARK = re.compile(r"^[\s>#*•+]*(?:- |\d\d?[.)]\s|step \d+\W)?", re.IGNORECASE)
_CITATION = re.compile(
    r"\[\^?\d{1,2}(?:[,–-] ?\d{1,2})*\]|【[^】]{0,40}】|\(\d\)|^```\w*"
    r"|\b(?:passage|source|document|step|option|method)s? #?\d\b(?:(?:,? and|,| &) \d\b)*"
    r"|\b(?:in|within) \d+ words\b",
    re.IGNORECASE,
)
_EMPHASIS = re.compile(r"[*`]+")
# Wider than `admits_gap`: any clause on what is not known or was not done is spared the check.
_GAP = re.compile(
    r"(?:\b(?:not|cannot|unable to|never|none of \w+ \w+)|n't) (?:\w+ ){0,2}?"
    r"(?:find|found|know|see|say|said|mention|specif|provide|contain|answer|determine|state|tell|"
    r"told|give|cover|confirm|sure|look|reach|check|access|recall|remember|retrieve|fetch|get"
    r"|finish|complete|open|read|run)"
    r"|(?:\bno|n't have|not have)(?: \w+){0,2} (?:information|mention|record|details?|data|results?"
    r"|memory|access|anything)\b|\bfound nothing\b|\bnothing (?:about|on|in)\b",
    re.IGNORECASE,
)
_ABOUT_SOURCES = re.compile(
    r"\b(?:I|we|me|unable|sorry|passages?|documents?|docs|sources?|text|article|context|results?|"
    r"information|search|page|handbook|notes?|mention\w*|specified)\b",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\W*(?:let me know|(?:i )?hope (?:this|that)|feel free|(?:i'm |i am )?(?:sorry|happy to|glad)"
    r"\b[^,]*$|if you(?:'d| would)? (?:like|want|need|have any|can (?:tell|share|provide))|enjoy\b|"
    r"have a (?:good|great|nice|lovely)|good luck|you (?:may|might|could) (?:want to )?(?:ask|try|"
    r"check|contact)|please (?:try|ask|check|let|provide|tell)|stay (?:warm|dry|safe|cool))",
    re.IGNORECASE,
)
_SCALE = re.compile(r"(?:° ?|degrees? |deg)[CF]\b|Celsius|Fahrenheit")
_CONTRAST = re.compile(r",? \b(?:but|however|although|though)\b,?|;", re.IGNORECASE)


def normalised(text: str, weekdays: bool = False) -> str:
    """One spelling for what typography and date formats vary."""
    text = re.sub("(?<=\\d)(?=[¼-¾⅐-⅞])|[²³]", " ", html.unescape(text))
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("‐", "-")
    text = _SCALE.sub(lambda m: " celsius" if "C" in m[0] else " fahrenheit", text)
    return spell_dates(re.sub(r"(?<=\s)–(?=\d)", "-", text), weekdays)


def claim_in(sentence: str) -> str:
    """What is left without markup, citations, questions, courtesies and admitted gaps."""
    if re.fullmatch(r"\s*#{1,6} \D*", sentence):
        return ""  # A heading names a subject.
    text = _LIST_MARK.sub("", normalised(sentence))
    text = _EMPHASIS.sub("", _CITATION.sub("", text)).strip()
    if text.endswith("?") or (_COURTESY.match(text) and not re.search(r"\d", text)):
        return ""
    clauses = _CONTRAST.split(text)
    claims = [c for c in clauses if not (_GAP.search(c) and _ABOUT_SOURCES.search(c))]
    return text if claims == clauses else ",".join(claims)
