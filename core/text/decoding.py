"""Text from bytes, in whichever encoding a person's editor saved them."""

import codecs
import re
import unicodedata

from core.base.errors import CorvidError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LEGACY_ENCODINGS = [
    "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "koi8_r", "mac_roman",
    "cp932", "euc_jp", "gb18030", "big5", "cp949", "utf_16_le", "utf_16_be",
]  # fmt: skip
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff\ufffe\uffff]")
_LINE_BREAKS = re.compile("(?<!\r)\r+\n|[\r\x0b\x0c\x85]")
_COLOUR_CODES = re.compile(r"\x1b\[[\d;]*[mK]")
# A regular expression holds the interpreter lock, and so the event loop, even from another thread.
_STRETCH = re.compile(r".{1,200000}[^\n ]*[\n ]?", re.DOTALL)
_SAMPLE_BYTES = 65_536


def decode_text(data: bytes, declared: str | None = None) -> str:
    """Decode and tidy a file. `declared` is the charset that a header or the file itself names."""
    text = decode_untidied(data, declared)
    sample = text.rstrip("\x00")[:_SAMPLE_BYTES].replace("\x1b", "")  # Logs hold colour codes.
    if len(_CONTROLS.findall(sample)) > 2 + len(sample) // 50:
        raise CorvidError("it holds binary data, not text")
    return tidy_text(text)


def tidy_text(text: str) -> str:
    """Give text one kind of line break and accent, and no control characters."""
    return "".join(map(_tidy, _STRETCH.findall(text)))


def _tidy(text: str) -> str:
    text = _LINE_BREAKS.sub("\n", _COLOUR_CODES.sub("", text))
    return unicodedata.normalize("NFC", _CONTROLS.sub("", text))


def decode_untidied(data: bytes, declared: str | None = None) -> str:
    """Every character as it was saved."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if wide := _unmarked_utf16(data):
        return data.decode(wide, "replace")
    # Valid UTF-8 is never an accident, whereas a declared charset is often stale.
    text = data.decode("utf-8", "replace")
    damaged = text.count("\ufffd")
    if damaged * 3 <= len(text) - len(text.encode("ascii", "ignore")):
        return text
    return _as_declared(data, declared) or data.decode(_guess_legacy(data), "replace")


def _unmarked_utf16(data: bytes) -> str | None:
    sample = data[:_SAMPLE_BYTES]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) * 20 < len(sample) or min(even, odd) * 4 >= max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _as_declared(data: bytes, declared: str | None) -> str | None:
    try:
        encoding = codecs.lookup(declared or "utf-8").name
        if encoding.startswith(("utf-16", "utf-32")):
            return None
        # As in browsers: files labelled Latin-1 are full of Windows quotation marks.
        return data.decode("cp1252" if encoding == "iso8859-1" else encoding)
    except (LookupError, ValueError):
        return None


def _guess_legacy(data: bytes) -> str:
    from charset_normalizer import from_bytes

    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES]
    if _reads_as_western(sample):
        return "cp1252"
    guess = from_bytes(sample, cp_isolation=_LEGACY_ENCODINGS).best()
    return guess.encoding if guess else "cp1252"


def _reads_as_western(sample: bytes) -> bool:
    """Detectors misjudge a few accents in Latin text, so the commonest case is settled here."""
    text = sample.decode("cp1252", "replace")
    return not re.search(
        r"[\ufffdŽ]|[^\x00-\x7f]{4}"  # Other scripts come out as long runs of accents,
        r"|[a-z][¹³¿¥£ŸŒ¾ˆ‡ƒÀ-Þ][a-z]",  # and other Latin code pages as symbols inside words.
        text,
    )
