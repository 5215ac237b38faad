"""Checks a recording before it goes to Groq's transcription."""

from pathlib import PurePosixPath

from core.base.errors import CorvidError

LARGEST_MEGABYTES = 25
FORMATS = ("flac", "m4a", "mp3", "mp4", "mpeg", "mpga", "ogg", "opus", "wav", "webm")
_SIGNATURES = {b"OggS": "ogg", b"RIFF": "wav", b"fLaC": "flac", b"ID3": "mp3", b"\x1aE\xdf": "webm"}


def upload_name(name: str, audio: bytes) -> str:
    """A file name that Groq accepts: it goes by the extension alone."""
    if not audio:
        raise CorvidError("The recording is empty.")
    if len(audio) > LARGEST_MEGABYTES * 2**20:
        raise CorvidError(f"The recording is over the limit of {LARGEST_MEGABYTES} MB.")
    extension = PurePosixPath(name).suffix.lower().lstrip(".")
    if extension not in FORMATS:
        extension = next((kind for mark, kind in _SIGNATURES.items() if audio.startswith(mark)), "")
    if not extension:
        raise CorvidError(f"A recording must be one of these: {', '.join(FORMATS)}.")
    return f"{PurePosixPath(name).stem or 'voice'}.{extension}"
