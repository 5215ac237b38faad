"""A ZIP file of documents, such as a wiki's export, read as one document."""

import zipfile
import zlib
from pathlib import PurePosixPath

from core.base.errors import CorvidError
from core.files import caps, registry
from core.files.reading import (
    DAMAGED,
    MAX_FILE_BYTES,
    MAX_UNPACKED_BYTES,
    UNSUPPORTED,
    File,
    Reading,
    some_of,
)
from core.text.decoding import tidy_text

MAX_MEMBERS = 5_000

_IS_ENCRYPTED, _IS_UTF8 = 0x1, 0x800
# Text packs about fivefold. More is not counted, or a bomb would earn its own allowance.
_MAX_RATIO = 10


def read(file: File) -> Reading:
    if file.suffix in (".pages", ".key", ".numbers"):
        raise CorvidError(UNSUPPORTED)
    if file.suffix != ".zip" and registry.is_document(file.name) and _is_package(file):
        raise CorvidError(DAMAGED)
    members = {_name(one): one for one in file.archive.infolist() if not one.is_dir()}
    if len(members) > MAX_MEMBERS:
        raise CorvidError(f"it is too large: the limit is {MAX_MEMBERS:,} files")
    if {"channels.json", "users.json"} <= {PurePosixPath(name).name for name in members}:
        raise CorvidError("it is a Slack export. Import it on the host, with `corvid docs add`")
    reading, others = Reading(), []
    for name, member in sorted(members.items()):
        path = PurePosixPath(name)
        if any(map(registry.is_clutter, path.parts)):
            continue
        if not registry.is_document(path.name):
            others.append(name)
        elif isinstance(data := _unpacked(file, member), bytes):
            caps.allow_for(min(len(data), _MAX_RATIO * member.compress_size), seconds=0.05)
            registry.read_into(reading, file.inner(name, data))
        else:
            reading.unread.append(f"{name} ({data})")
    if others:
        reading.unread.append(f"{some_of(others, ', ')} (not documents)")
    return reading


def _is_package(file: File) -> bool:
    """An Office file that its own reader did not recognise."""
    return any(name.endswith(".xml") for name in file.archive.namelist())


def _unpacked(file: File, member: zipfile.ZipInfo) -> bytes | str:
    """Its bytes, or why there are none."""
    if member.flag_bits & _IS_ENCRYPTED:
        return "it is encrypted"
    if member.file_size > MAX_FILE_BYTES:
        return "it is too large"
    file.budget.unpacked_bytes += member.file_size
    if file.budget.unpacked_bytes > MAX_UNPACKED_BYTES:
        return f"the archive unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB"
    try:
        return file.archive.read(member)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        return "it is damaged"
    except NotImplementedError:
        return "it is packed by an unsupported method"


def _name(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so, and old Windows tools write backslashes."""
    name = member.filename
    if not member.flag_bits & _IS_UTF8:
        name = name.encode("cp437", "replace").decode("utf-8", "replace")
    return tidy_text(name).replace("\\", "/").removeprefix("./")
