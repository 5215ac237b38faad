"""Times the file readers: a long PDF, a scanned page, and a file that is built to exhaust them.

Run with `python -m benchmarks.readers [FILE...]`. Named files are timed too.
"""

import resource
import sys
import time
from pathlib import Path

from benchmarks.ingest import book
from core.files import UnreadableFile, isolation, read_file
from tests.sample_files import zipped

_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_SCAN = Path(__file__).parents[1] / "tests/fixtures/files/scan.pdf"


def empty_paragraphs(count: int) -> bytes:
    body = f'<w:document xmlns:w="{_WORD}"><w:body>{"<w:p/>" * count}</w:body></w:document>'
    return zipped({"word/document.xml": body})


def measure(name: str, data: bytes, ocr_pages: int = 0) -> None:
    """Each figure includes starting a worker. The memory is the most that any has held so far."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    try:
        outcome = f"{len(read_file(name, data, ocr_pages=ocr_pages).passages)} passages"
    except UnreadableFile as error:
        outcome = error.cause
    seconds = time.perf_counter() - started
    isolation.TEXT.close()
    isolation.OCR.close()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    peak_mb = after.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{name}: {seconds:.1f} s, {processor:.1f} s of CPU, {peak_mb:.0f} MB ({outcome})")


if __name__ == "__main__":
    measure("500 pages.pdf", book())
    for path in map(Path, sys.argv[1:]):
        measure(path.name, path.read_bytes())
    measure("8 million empty paragraphs.docx", empty_paragraphs(8_000_000))
    measure("a scanned page.pdf", _SCAN.read_bytes(), ocr_pages=1)
