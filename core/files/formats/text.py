"""Plain text and code."""

from core.files.passage import Passage, check_length, plain
from core.files.reading import File, Reading


def read(file: File) -> Reading:
    check_length(len(file.text))
    text = plain(file.text).rstrip()  # blank lines at the top count towards line numbers
    return Reading([Passage(text)] if text else [])
