"""`python -m dashboard [--with-parent]` serves the dashboard."""

import os
import signal
import sys
import threading

from core.base.errors import CorvidError
from core.settings import load_settings
from core.web.binding import check_dashboard

_GRACE_SECONDS = 3


def main() -> None:
    if sys.argv[1:] not in ([], ["--with-parent"]):
        sys.exit("usage: python -m dashboard [--with-parent]")
    try:
        settings = load_settings()
        check_dashboard(settings)
    except CorvidError as error:
        sys.exit(f"corvid: {error}")
    if sys.argv[1:]:
        threading.Thread(target=_end_with_parent, daemon=True).start()

    from dashboard.server import serve

    serve(settings)


def _end_with_parent() -> None:
    """The parent holds our standard input open for as long as it lives."""
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    threading.Event().wait(_GRACE_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main()
