"""An email with its attachments, or a web page saved as one (MHTML)."""

import codecs
import mimetypes
from collections.abc import Iterator
from dataclasses import replace
from email import message_from_bytes, policy
from typing import Any

from core.files import registry
from core.files.formats import html, text
from core.files.passage import Passage, plain
from core.files.reading import File, Reading

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_LOGO_BYTES = 15_000  # An inline picture below this is part of a signature.


def read(file: File) -> Reading:
    source = file.bytewise.removeprefix(codecs.BOM_UTF8).lstrip()
    if b"\0" not in source:  # A space after a header or a soft break would stop its decoding.
        source = b"\n".join(line.rstrip() or line for line in source.splitlines())
    message = message_from_bytes(source, policy=policy.default)
    is_page = message.get_content_type() == "multipart/related" and "To" not in message
    reading = Reading([] if is_page else _envelope(message))
    subject = "" if is_page else _header(message, "Subject")[:120]
    for part in _parts(message):
        kind, name = part.get_content_type(), plain(part.get_filename() or "")
        is_body = kind in ("text/plain", "text/html") and not (name or part.is_attachment())
        if is_body:
            reading.passages += [
                replace(one, heading=" › ".join(filter(None, (subject, one.heading))) or None)
                for one in _body(part, file)
            ]
        elif not (is_page or _is_logo(part)):
            name = name or f"attachment{mimetypes.guess_extension(kind) or ''}"
            registry.read_into(reading, file.inner(name, _content(part), str(part["Content-Type"])))
    return reading


def _envelope(message: Any) -> list[Passage]:
    lines = [f"{name}: {value}" for name in _HEADERS if (value := _header(message, name))]
    heading = _header(message, "Subject")[:120] or None
    return [Passage("\n".join(lines), heading=heading)] if lines else []


def _header(message: Any, name: str) -> str:
    return " ".join(plain(str(message.get(name, ""))).split())


def _parts(part: Any) -> Iterator[Any]:
    """Every part but the plainer alternatives, which lose tables and links."""
    if part.get_content_maintype() != "multipart":
        yield part
    elif not part.is_multipart():  # Its boundary is missing, so it can only be read as typed.
        part.set_type("text/plain")
        yield part
    else:
        children = list(part.iter_parts())
        if part.get_content_subtype() == "alternative":
            bodies = [one for one in children if one.get_body(("html", "plain")) is not None]
            children = [one for one in children if one not in bodies[:-1]]
        for child in children:
            yield from _parts(child)


def _body(part: Any, file: File) -> list[Passage]:
    body = file.inner("", _content(part), str(part["Content-Type"]))
    body.url = str(part.get("Content-Location", ""))
    return (html if part.get_content_subtype() == "html" else text).read(body).passages  # type: ignore[no-any-return]


def _content(part: Any) -> bytes:
    if part.get_content_type() == "message/rfc822":
        return bytes(part.get_payload(0))
    return part.get_payload(decode=True) or b""


def _is_logo(part: Any) -> bool:
    is_inline = part.get_content_maintype() == "image" and not part.is_attachment()
    return is_inline and "Content-ID" in part and len(_content(part)) < _LOGO_BYTES
