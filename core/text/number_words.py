"""English number words, for sums and times that people dictate."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: tens * 10 for tens, word in enumerate(_TENS.split(), 2)
}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_BELOW_100 = (
    rf"(?:(?:{'|'.join(_TENS.split())})(?:[ -](?:{'|'.join(_SMALL.split()[1:10])}))?"
    rf"|{'|'.join(_SMALL.split())})\b"
)
_SCALE = rf"(?: (?:{'|'.join(SCALES)})\b)"
_NUMBER = re.compile(
    rf"\b(?:{_BELOW_100}|a(?={_SCALE}))(?:{_SCALE}+(?:(?: and)? {_BELOW_100})?)*", re.IGNORECASE
)


def digits_for_words(text: str) -> str:
    """Write "two hundred and five" as "205", wherever it stands in the text."""
    return _NUMBER.sub(lambda found: str(_value(found[0].lower())), text)


def _value(words: str) -> int:
    total = group = 0
    for word in re.split("[ -]", words):
        if word == "hundred":
            group *= 100
        elif word in SCALES:
            # In "two thousand million" the larger scale multiplies all that came before it.
            scale = SCALES[word]
            total, group = (total * scale if total < scale else total) + group * scale, 0
        elif word != "and":
            group += 1 if word == "a" else VALUES[word]
    return total + group
