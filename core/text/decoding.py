"""Text from bytes, in whichever encoding a person's editor saved them."""

import re
import unicodedata

from core.base.errors import CorvidError

_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff\ufffe\uffff]")
_LINE_BREAKS = re.compile("(?<!\r)\r+\n|[\r\x0b\x0c\x85]")
_COLOUR_CODES = re.compile(r"\x1b\[[\d;]*[mK]")
# A regular expression holds the interpreter lock, and so the event loop, even from another thread.
_STRETCH = re.compile(r".{1,200000}[^\n ]*[\n ]?", re.DOTALL)
# A log's colours and DOS's end of file, which chardet would take for binary data.
_TERMINAL_CODES = re.compile(rb"\x1b\[[\d;]*[mK]|\x1a\Z")

_UNICODE = ("utf-8", "utf-8-sig", "utf-16")
# Text that is labelled Latin-1 is full of Windows' quotation marks. The others are mere defaults.
_MEANT: dict[str, str | None] = {"iso8859-1": "cp1252", **dict.fromkeys(("ascii", *_UNICODE))}


def decode_text(data: bytes, declared: str | None = None) -> str:
    """Decode and tidy a file. `declared` is the charset that a header names."""
    return tidy_text(decode_untidied(data, declared))


def tidy_text(text: str) -> str:
    """Give text one kind of line break and accent, and no control characters."""
    return "".join(map(_tidy, _STRETCH.findall(text)))


def _tidy(text: str) -> str:
    text = _COLOUR_CODES.sub("", text)
    if "\r\r" not in text:
        text = text.replace("\r\n", "\n")
    if any(odd in text for odd in "\r\x0b\x0c\x85"):  # far quicker than the pattern
        text = _LINE_BREAKS.sub("\n", text)
    return unicodedata.normalize("NFC", _CONTROLS.sub("", text))


def decode_untidied(data: bytes, declared: str | None = None) -> str:
    """Every character as it was saved."""
    import chardet
    from chardet import EncodingEra
    from chardet.registry import lookup_encoding

    named = lookup_encoding(declared or "") or ""
    stated = _MEANT.get(named, named)
    sample = _TERMINAL_CODES.sub(b"", data)
    encoding = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        prefer_superset=True,
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC,
        include_encodings=[*_UNICODE, stated] if stated else None,  # A stated one is often stale.
        exclude_encodings=["hz", "utf-7"],  # They would rewrite passwords that are plain ASCII.
        no_match_encoding=stated or "cp1252",
    )["encoding"]
    if encoding is None:
        raise CorvidError("it holds binary data, not text")
    return data.decode(encoding, "replace")
