"""Lines of standard input, typed or piped."""

import sys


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
    try:
        return line.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace").rstrip("\r\n")
