"""Text to keyword terms, in any script."""

import re
import unicodedata
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer

# Scripts that put no spaces between words (Thai, Lao, Myanmar, Khmer, kana, Han), and Hangul,
# whose words carry their particles.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
# Indic vowel signs are marks, which `\w` leaves out.
_INDIC = "\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_ASCII_WORD = re.compile("[a-z0-9]+")  # the same, several times faster
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]")
# Accents, Hebrew and Arabic vowel points, and invisible characters. Kana voicing marks stay.
_OPTIONAL = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u065f\u200c\u200d\ufeff]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
)
_CONTRACTION = re.compile(r"\b(?:can't|won't|\w{2,6}n't)\b|(?<=\w)'(?:s|m|d|re|ve|ll)\b")

_STOP_WORDS = """
    a about after again all also am an and any anything are as at be because been before being both
    but by can could did do does doing during each for from had has have having he her here hers
    herself him himself his how i if in into is it its itself just me might more most much must my
    myself no nor not of off on once only or other our ours out over own same shall she should so
    some something such than that the their theirs them themselves then there these they this those
    through to too until up us very was we were what whats when where which while who whom whose
    why will with would you your yours yourself im ive dont
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
_MAX_QUERY_TERMS = 40

# A stemmer cannot tell that "Where did I go?" is answered by "I went to Ghent".
_IRREGULAR = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought
    catch:caught child:children choose:chose,chosen come:came draw:drew,drawn drink:drank
    drive:drove,driven eat:ate,eaten feel:felt find:found fly:flew,flown forget:forgot,forgotten
    get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hold:held keep:kept
    know:knew,known lead:led lose:lost make:made man:men meet:met pay:paid ride:rode run:ran
    say:said see:saw,seen sell:sold send:sent sing:sang,sung sleep:slept speak:spoke,spoken
    spend:spent swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown
    wear:wore,worn win:won woman:women write:wrote,written
"""
_BASE_FORMS = {
    form: base
    for base, forms in (entry.split(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}
_stemmer = SnowballStemmer("english")


def fold(text: str) -> str:
    """Drop the differences that people don't type reliably: case, accents and width."""
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def words(text: str) -> list[str]:
    """Split into folded words. Text without spaces gives overlapping pairs of characters."""
    text = fold(text)
    if "'" in text:
        text = _CONTRACTION.sub("", text)
    if text.isascii():
        return _ASCII_WORD.findall(text)
    found: list[str] = []
    for run, word in _WORD.findall(text):
        found.extend([word] if word else _bigrams(run))
    return found


def terms(text: str) -> list[str]:
    """Return what keyword search matches on: the stems of the words that carry meaning."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def query_terms(text: str) -> list[str]:
    """Each term of a query once, and no more of them than a search can afford."""
    return list(dict.fromkeys(terms(text)))[:_MAX_QUERY_TERMS]


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """Reduce a folded English word to its stem. Other scripts pass through."""
    return str(_stemmer.stem_word(_BASE_FORMS.get(word, word))) if word.isascii() else word


def _bigrams(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    # One Han character is often a whole word, such as 猫.
    return [run[i : i + 2] for i in range(len(run) - 1)] + _HAN.findall(run)
