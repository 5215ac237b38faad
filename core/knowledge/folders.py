"""Finding and loading the documents on disk."""

import os
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path

from core.base.errors import CorvidError
from core.files import UnreadableFile, check_size
from core.files.registry import is_clutter, is_document

# A sync that failed, or was under way, may have missed a file.
_SEEN_AFTER = timedelta(days=7)


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)  # code and the like
    unreadable: dict[Path, str] = field(default_factory=dict)  # with the cause


def list_folder(folder: Path) -> Listing:
    """The documents in a folder and below it, without hidden files and editors' lock files."""
    listing = Listing()

    def note(error: OSError) -> None:
        listing.unreadable[Path(error.filename)] = _cause(error)

    for parent, folders, names in os.walk(folder, onerror=note):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for path in (Path(parent, name) for name in sorted(names) if not is_clutter(name)):
            if not is_document(path.name):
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
        raise CorvidError(f"{printable(folder)} holds no documents.")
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


def digest_of(path: Path) -> str | None:
    try:
        return sha256(load(path, path.name)).hexdigest()
    except UnreadableFile:
        return None


def was_seen(path: Path, synced_at: datetime | None) -> bool:
    """Whether an earlier sync met this very file. It saves OCR of every photograph, every day."""
    try:
        return bool(synced_at and path.stat().st_ctime < (synced_at - _SEEN_AFTER).timestamp())
    except OSError:
        return False


def printable(path: Path) -> str:
    """Old archives hold names that are not UTF-8, which a database would refuse."""
    return os.fsencode(path.as_posix()).decode("utf-8", "backslashreplace")


def _cause(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "there is no such file or folder"
    return (error.strerror or "it could not be opened").lower()
