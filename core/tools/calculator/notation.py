"""Turns sums as people and models type them into plain tokens."""

import re
import unicodedata

from core.text.number_words import digits_for_words
from core.tools.calculator.arithmetic import LIST_FUNCTIONS, PAIR_FUNCTIONS

_SYMBOLS = str.maketrans(
    dict.fromkeys("×✕✖·⋅∙∗", "*")
    | dict.fromkeys("÷∕⁄", "/")
    | dict.fromkeys("−–—‐‑", "-")
    | dict.fromkeys("[{", "(")
    | dict.fromkeys("]}", ")")
    | dict.fromkeys("$€£¥₹`\ufe0f\u200b", "")
    | {"π": " pi ", "√": " sqrt ", "∛": " cbrt ", ";": ", ", "’": "'"}
)
_NUMBER = r"\d[\d,.]*"
_LISTS = "|".join(LIST_FUNCTIONS)
_PHRASES = [
    (r"\\(?:left|right|[,!])|\b(?:math|np|numpy|statistics)\.", ""),
    (r"\\d?frac\(([^()]*)\)\(([^()]*)\)", r"((\1)/(\2))"),
    (r"\\", " "),
    (r"^\s*(?:what(?:'s| is)|how much is|calculate|compute|evaluate|=)|[\s=?.]+$|\bthe\b", ""),
    (rf"({_NUMBER}) (?:is what|as an?) (?:percent(?:age)?|%) of (.+)", r"100*\1/(\2)"),
    (rf"^\s*what (?:percent(?:age)?|%) of ({_NUMBER}) is (.+)", r"100*(\2)/\1"),
    (rf"^\s*({_LISTS}) of (.+)", lambda found: f"{found[1]}({re.sub(',? and ', ', ', found[2])})"),
    # The spaces of sum(100 200 300) part its arguments, where elsewhere they group thousands.
    (rf"\b(?:{_LISTS})\([\d. ]+\)", lambda found: re.sub(r"(?<=\d) (?!0\d)", ", ", found[0])),
    (r"\b(?:dollars?|euros?|usd|eur|gbp)\b", ""),
    (r"^\s*divide (.+) by (.+)", r"(\1)/(\2)"),
    (r"^\s*multiply (.+) (?:by|and) (.+)", r"(\1)*(\2)"),
    (r"^\s*add (.+) (?:to|and) (.+)", r"(\2)+(\1)"),
    (r"^\s*subtract (.+) from (.+)", r"(\2)-(\1)"),
    (r"\bsquare root(?: of)?", "sqrt"),
    (r"\bcube root(?: of)?", "cbrt"),
    (r"\b(sqrt|factorial|log|ln|sin|cos|tan) of\b", r"\1"),
    (r"\*\*|\b(?:raised )?to +power(?: of)?|\braised to\b", "^"),
    (r"\bsquared\b", "^2"),
    (r"\bcubed\b", "^3"),
    (r"(?<=\d) factorial\b(?!\s*\()", "!"),
    (r"\bper ?cent\b", "%"),
    (r"(?<![a-z])deg(?:rees?)?\b(?!\s*\()", "°"),
    (r"\bplus\b", "+"),
    (r"\b(?:minus|negative)\b", "-"),
    (r"\b(?:divided by|over|out of|div)\b", "/"),
    (r"\b(?:times|multiplied by|cdot|of)\b|(?<!\b0)(?<=[\d)\s%])x(?=[\s\d(.-])", "*"),
    # A % between two numbers is the remainder. Any other is a percentage.
    (r"\bmodulo\b|%(?=\s*[\d(.])|(?<=\s)% (?=-[\d(])", " mod "),
    (r"\bhalf\b", "0.5"),
    (r"\|([^|]+)\|", r"abs(\1)"),
    (r"(?<=\d)[_'](?=\d)", ""),
    (r"(?<![\d.])\d{1,3}(?: \d{3})+(?!\d)", lambda found: found[0].replace(" ", "")),
    (r"(?<![\d.])(\d+) (\d+/\d+)(?![\d.])", r"(\1+\2)"),
]
_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3})(?:\.\d+)?"
_CONTINENTAL = r"[1-9]\d{0,2}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,}"
_TOKEN = re.compile(
    r"0x[\da-f]+|0b[01]+|0o[0-7]+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|log10|log2\b|atan2|[a-z_]+|//|\S"
)


def tokens(expression: str) -> list[str]:
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^(\g<0>)", expression)
    text = re.sub("[¼-¾⅐-⅞]", r" \g<0>", text)
    text = unicodedata.normalize("NFKC", text).lower().translate(_SYMBOLS)
    text = digits_for_words(" ".join(text.split()))
    for pattern, replacement in _PHRASES:
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    return _TOKEN.findall(re.sub(r"\d[\d.,]*\d", _without_separators, text))


def _without_separators(found: re.Match[str]) -> str:
    """A comma may group thousands, mark decimals or part a function's arguments."""
    digits = found[0]
    function = _enclosing_function(found.string[: found.start()])
    if function in LIST_FUNCTIONS or function in PAIR_FUNCTIONS:
        # max(100,200) has two arguments, but max(1,200, 950) and sum(1,000) group thousands.
        if ", " not in found.string and not re.search(r",0\d", digits):
            return digits
    elif re.fullmatch(_CONTINENTAL, digits) and not function:
        return digits.replace(".", "").replace(",", ".")
    digits = re.sub(rf"(?<![\d.]){_GROUPED}(?!\d)", lambda run: run[0].replace(",", ""), digits)
    return digits.replace(",", ".") if not function and re.fullmatch(r"\d+,\d+", digits) else digits


def _enclosing_function(before: str) -> str:
    """The name of the innermost call that is still open, if it can take several arguments."""
    calls: list[str] = []
    for name, bracket in re.findall(r"((?<![a-z])[a-z]+2?)?\s*([()])", before):
        if bracket == ")":
            del calls[-1:]
        else:
            calls.append(name or (calls[-1] if calls else ""))
    name = calls[-1] if calls else ""
    return name if name in (*LIST_FUNCTIONS, *PAIR_FUNCTIONS, "round", "log") else ""
