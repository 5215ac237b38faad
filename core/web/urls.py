"""Finding URLs in text, and telling whether one was supplied."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_END = r"""[^\s<>"`|\u3000-\u303f\uff00-\uff1f]"""
_URL = re.compile(rf"https?://{_END}+", re.IGNORECASE)
# People also type "example.com/pricing". The look-behind skips email addresses and paths.
_BARE = re.compile(
    rf"(?<![\w@./:-])(?:[a-z0-9-]{{1,63}}\.){{1,8}}[a-z]{{2,24}}\b(?::\d+)?(?:[/?]{_END}*)?",
    re.IGNORECASE,
)


def urls_in(text: str) -> list[str]:
    """The http(s) URLs in a text, without the punctuation or Markdown around them."""
    return [_trimmed(url) for url in _URL.findall(text.replace("](", "] ("))]


def addresses_in(text: str) -> list[str]:
    """`urls_in`, and those typed with no scheme."""
    return [*urls_in(text), *(f"https://{_trimmed(found)}" for found in _BARE.findall(text))]


def supplied_by(arguments: object, result: str) -> list[str]:
    """The URLs that a tool found, and did not just echo from the model's own arguments."""
    written = unquote(str(arguments)).lower()
    return [url for url in urls_in(result) if _comparable(url).lower().rstrip("/") not in written]


def _trimmed(url: str) -> str:
    url = url.rstrip(".,;:!?'*")
    for _ in range(4):
        opener = {")": "(", "]": "[", "}": "{"}.get(url[-1])
        if opener is None or url.count(opener) >= url.count(url[-1]):
            break
        url = url[:-1].rstrip(".,;:!?'*")
    return url


def supplied_form(url: str, texts: Iterable[str]) -> str | None:
    """The URL as one of the texts gave it, or None if none did.

    Fetch what this returns and not the model's spelling, in which letter case, escapes or a
    fragment could carry data.
    """
    wanted = _comparable(url)
    for text in texts:
        for candidate in addresses_in(text):
            if _comparable(candidate) == wanted:
                return candidate
    return None


def _comparable(url: str) -> str:
    address = re.sub(r"(?i)^(https?://)?(www\.)?", "", url.strip(" <>")).partition("#")[0]
    host, _, path = address.partition("/")
    return f"{host.lower()}/{unquote(path).replace('&amp;', '&').rstrip('/.')}"
