import os
import re
from threading import Event

import pytest

from core.files import Passage, UnreadableFile, read_capped, read_file
from core.files.reading import File
from tests.core.files import bad_readers
from tests.sample_files import zipped

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("reader", "cause"),
    [
        (bad_readers.never_ends, "too complex"),
        (bad_readers.fills_memory, "too complex"),
        (bad_readers.crashes, "damaged"),
    ],
)
def test_a_reader_that_runs_away_is_ended_and_the_next_file_is_read(reader, cause):
    with pytest.raises(UnreadableFile, match=f"a.bin: it is {cause}"):
        read_capped(reader, File("a.bin", b"x"))
    assert read_file("a.txt", b"Hello").passages == [Passage("Hello")]


def test_a_reading_can_be_stopped():
    stop = Event()
    with pytest.raises(UnreadableFile, match="stopped"):
        read_capped(bad_readers.never_ends, File("a.bin", b"x"), lambda _: stop.set(), stop)


def test_a_reader_sees_no_secret(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "gsk_secret")
    pid, variables = read_capped(bad_readers.looks_around, File("a.bin", b"x"))
    assert pid != os.getpid()
    assert not [name for name in variables if re.search("KEY|TOKEN|CORVID|PYTEST", name)]


def test_eight_million_empty_paragraphs_are_refused():
    names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    body = f"<w:document {names}><w:body>{'<w:p/>' * 8_000_000}</w:body></w:document>"
    with pytest.raises(UnreadableFile, match=r"too (large|complex)"):
        read_file("a.docx", zipped({"word/document.xml": body}))
