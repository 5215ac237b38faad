"""The process that files are read in. `isolation.py` starts it, and ends it at a cap."""

import os
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from core.base.errors import CorvidError
from core.files import caps
from core.files.isolation import IDLE_SECONDS, TOO_COMPLEX


class _WithoutPandas:
    """Arrow and DuckDB import it if they can, which takes longer than most jobs do."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def serve(parent: Connection) -> None:
    while parent.poll(2 * IDLE_SECONDS):
        parent.send(_answer(parent))


def _answer(parent: Connection) -> tuple[str, object]:
    reader, file = parent.recv()
    caps.start(parent, len(file.data))
    try:
        return "done", reader(file)
    except CorvidError as error:
        return "refused", error
    except (MemoryError, RecursionError):
        return "refused", CorvidError(TOO_COMPLEX)
    except ImportError as error:
        return "refused", CorvidError(f"its reader is not installed properly ({error})")
    except Exception as error:
        # Only where it failed: the error's own words may quote the file.
        return "failed", "".join([*traceback.format_tb(error.__traceback__), type(error).__name__])
    finally:
        caps.stop()


if __name__ == "__main__":
    descriptor, niceness = map(int, sys.argv[1:])
    os.nice(niceness)
    sys.meta_path.insert(0, _WithoutPandas())
    with suppress(EOFError, ConnectionError):
        serve(Connection(descriptor))
