"""Lines of standard input, typed or piped."""

import re
import sys

from core.text.decoding import decode_untidied

# Arrow keys and colours leave these in a line, which would then pass for binary data.
_CONTROL_CODES = re.compile(rb"\x1b\[[\d;]*[A-Za-z~]|[\x00-\x08\x0e-\x1f]")


def read_line(prompt: str = "") -> str | None:
    """The next line, or None at the end of input. The prompt is shown only at a terminal."""
    # Held, or an exit while a thread waits here would close it, and abort on its lock.
    stdin = sys.stdin
    if stdin.isatty() and sys.stdout.isatty():
        try:
            return input(prompt)
        except EOFError:
            return None
        except UnicodeDecodeError as error:  # the terminal and the locale disagree
            return _decode(error.object)
    return _decode(line) if (line := stdin.buffer.readline()) else None


def _decode(line: bytes) -> str:
    """One line is too short to tell code pages apart, so only Windows' usual one is in question."""
    return decode_untidied(_CONTROL_CODES.sub(b"", line), declared="cp1252").rstrip("\r\n")
