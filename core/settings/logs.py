"""Structured logs on standard error. They carry the trace id, and no secret or message text."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

from core.base.errors import CorvidError
from core.settings import Settings
from core.settings.redaction import Redactor

trace_id: ContextVar[str] = ContextVar("trace_id", default="")

_OUR_PACKAGES = ("core", "bots", "dashboard")


class _Formatter(logging.Formatter):
    """One JSON object a line, or one plain line for a person at a terminal."""

    def __init__(self, redact: Redactor, plain: bool) -> None:
        super().__init__()
        self._redact = redact
        self._plain = plain

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        fields = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._redact(record.getMessage()),
            "trace_id": trace_id.get(),
            "error": self._redact(_describe(error)) if error else "",
        }
        if not self._plain:
            return json.dumps({name: value for name, value in fields.items() if value})
        trace = f" [{fields['trace_id']}]" if fields["trace_id"] else ""
        line = f"{fields['at'][11:19]} {fields['level']}{trace} {fields['message']}"
        return f"{line}\n{fields['error']}".rstrip()


def _describe(error: BaseException) -> str:
    """The stack and the error's type. Its text may quote what someone wrote, so it is left out."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    detail = f": {error}" if isinstance(error, CorvidError | OSError | ImportError) else ""
    cause = f"{_describe(error.__cause__)}\ncaused:\n" if error.__cause__ else ""
    return f"{cause}{stack}{type(error).__name__}{detail}"


def configure_logging(
    settings: Settings, quiet: bool = False, redact: Redactor | None = None
) -> None:
    """`quiet` is for one-off commands, where routine lines would bury the output."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(redact or Redactor(settings), plain=sys.stderr.isatty()))
    # Below a warning, libraries log whole payloads.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    level = "warning" if quiet and settings.log_level == "info" else settings.log_level
    for package in _OUR_PACKAGES:
        logging.getLogger(package).setLevel(level.upper())
