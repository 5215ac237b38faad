"""What a message's form says for certain: links, sums, and where its parts divide."""

import re

from core.web.urls import urls_in

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_WWW = re.compile(r"(?<!\S)www\.[\w-]+\.\w", re.IGNORECASE)
_ASKING = re.compile(
    r"^(?:please )?(?:what(?:['’]?s| is)|how much is|calculate|calc|compute|evaluate|solve):? ?"
)
_FUNCTION = re.compile(r"\b(?:sqrt|sin|cos|tan|log|log2|log10|ln|exp|abs|round|factorial)(?=\()")
_EXPRESSION = re.compile(r"[\d\s.,()+\-−*/×÷x^%√!]+")
_OPERATION = re.compile(r"[\d)%] ?(?:[+\-−*/×÷x^%]|\*\*) ?[-(√]*\.?\d|√")
# Dates, telephone numbers, scores and "24/7" look like sums.
_LOOK_ALIKE = re.compile(r"\+\d[\d ()-]+|\(\d+\) ?\d+-\d+|\d+(?:-\d+)+|\d+/\d+/\d+|24/7|(\d+)/\1")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}")

_REQUEST = (
    r"(?:what|whats|how|when|where|who|which|is it|will it|do i|can you|could you|tell|give|show|"
    r"convert|calculate|compute|multiply|divide|add|subtract|translate|define|find|search|look|"
    r"check|remind|set|list|read|write|run|compare|summari[sz]e|get|save|work out|the (?:weather|"
    r"time|date|forecast|current))\b"
)
_BOUNDARY = re.compile(
    rf"(?<=[?!;.])\s+|\n+|(?:,|,? (?:and then|and also|and|then|also|plus),?) (?={_REQUEST})",
    re.IGNORECASE,
)
_MAX_PARTS = 6
_MAX_SUM_CHARACTERS = 500
_MAX_SPLIT_CHARACTERS = 700


def exact_tool(text: str) -> str | None:
    """The tool that a link or a bare sum calls for."""
    prose = _CODE.sub(" ", text)
    if urls_in(prose) or _WWW.search(prose):
        return "web_reader"
    return "calculator" if len(text) <= _MAX_SUM_CHARACTERS and _is_sum(text) else None


def parts(text: str) -> list[str]:
    """The sentences and joined requests of a message. Pasted text and code stay whole."""
    if len(text) > _MAX_SPLIT_CHARACTERS or "```" in text:
        return [text]
    found = [part.strip() for part in _BOUNDARY.split(text) if len(part.split()) > 1]
    return found if 1 < len(found) <= _MAX_PARTS else [text]


def _is_sum(text: str) -> bool:
    body, asked = _ASKING.subn("", " ".join(text.lower().strip("`?= \n").split()))
    body = body.replace("% of ", "% * ")
    body, functions = _FUNCTION.subn("", body)
    if not _EXPRESSION.fullmatch(body) or _DATE.search(body):
        return False
    if not asked and _LOOK_ALIKE.fullmatch(body):
        return False
    return bool(functions or _OPERATION.search(body))
