import pytest

from core.files import EmptyFile, as_text, read_file
from tests.sample_files import picture

pytestmark = pytest.mark.slow

ERROR = "Connection refused on port 5432.\nThe backup job has failed."


@pytest.mark.parametrize(
    "style",
    [{}, {"paper": "#1e1e1e", "ink": "#d4d4d4", "kind": "JPEG"}, {"degrees": 90}, {"degrees": 180}],
    ids=["light", "dark", "sideways", "upside down"],
)
def test_a_screenshot_is_read(style):
    assert as_text(read_file("image", picture(ERROR, **style)).passages) == ERROR


def test_pages_past_the_budget_and_blank_ones_are_named():
    scan, seen = picture("The rent is 900.", "", "Later.", "Last.", kind="TIFF"), []
    reading = read_file("lease.tif", scan, ocr_pages=2, progress=seen.append)
    assert (as_text(reading.passages), seen) == ("[page 1]\n\nThe rent is 900.", [0, 1])
    assert reading.warning("lease.tif") == (
        "Not read in lease.tif: page 2 (a picture with no legible text); "
        "pages 3-4 (scanned, and not yet read by OCR)."
    )


def test_a_picture_without_text_is_named():
    with pytest.raises(EmptyFile, match=r"sky\.png: it is a picture with no legible text"):
        read_file("sky.png", picture("", paper="blue"))


def test_a_word_that_a_scanned_line_breaks_is_joined():
    scan = picture("The rules apply to every post in the competi-\ntive service of the state.")
    assert "the competitive service" in as_text(read_file("a.png", scan).passages)
