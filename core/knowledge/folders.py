"""Finding and loading the documents on disk."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from core.base.errors import CorvidError
from core.files import UnreadableFile, check_size

_READABLE = {
    ".pdf", ".docx", ".md", ".markdown", ".mdx", ".html", ".htm", ".xhtml", ".txt", ".text",
    ".rst", ".adoc", ".csv", ".tsv",
}  # fmt: skip
# People expect these to go in, so they are tried, and named with the cause.
_OTHER_DOCUMENTS = {".doc", ".rtf", ".odt", ".xls", ".xlsx", ".ppt", ".pptx", ".epub", ".pages"}
_PLAIN_NAMES = {"readme", "faq", "changelog", "license"}
_CLUTTER = (".", "~$", "__MACOSX", "node_modules")


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)  # pictures, code and the like
    unreadable: dict[Path, str] = field(default_factory=dict)  # with the cause


def list_folder(folder: Path) -> Listing:
    """The documents in a folder and below it, without hidden files and editors' lock files."""
    listing = Listing()

    def note(error: OSError) -> None:
        listing.unreadable[Path(error.filename)] = _cause(error)

    for parent, folders, names in os.walk(folder, onerror=note):
        folders[:] = sorted(name for name in folders if not name.startswith(_CLUTTER))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(_CLUTTER)):
            if not _is_document(path):
                listing.ignored.append(path)
            elif not Path(os.path.realpath(path)).is_relative_to(folder):
                # Whoever can write to a synced folder could otherwise publish any file of the host.
                listing.unreadable[path] = "it links to outside the folder. Add it by its own path"
            else:
                listing.files.append(path)
    if folder in listing.unreadable:
        raise UnreadableFile(printable(folder), listing.unreadable[folder])
    if not listing.files:
        # A share that isn't mounted looks just like an empty folder.
        raise CorvidError(f"{printable(folder)} holds no PDF, DOCX, Markdown, HTML or text files.")
    return listing


def absolute(typed: str) -> Path:
    """A folder by its real path. A file that is a link keeps its own name."""
    path = Path(os.path.expanduser(typed))  # noqa: PTH111 - Path's raises for an unknown user
    if os.path.isdir(path):  # noqa: PTH112 - Path's raises for a name that is too long
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def load(path: Path, name: str) -> bytes:
    try:
        check_size(name, path.stat().st_size)
        if not path.is_file():
            raise UnreadableFile(name, "it is not a regular file")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableFile(name, _cause(error)) from error


def printable(path: Path) -> str:
    """Old archives hold names that are not UTF-8, which a database would refuse."""
    return os.fsencode(path.as_posix()).decode("utf-8", "backslashreplace")


def _is_document(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in _READABLE or suffix in _OTHER_DOCUMENTS or path.name.lower() in _PLAIN_NAMES


def _cause(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "there is no such file or folder"
    return (error.strerror or "it could not be opened").lower()
