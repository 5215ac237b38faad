"""Files that were once refused or misread, each with what its chunks must say."""

import json
import re
from pathlib import Path

import pytest

from core.files import read_file
from core.files.chunking import split

FOLDER = Path(__file__).parents[2] / "fixtures" / "files"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize(
    "name", [pytest.param(one, marks=[pytest.mark.slow] * ("scan" in one)) for one in EXPECTED]
)
def test_a_sample_gives_its_values(name):
    reading, wanted = read_file(name, (FOLDER / name).read_bytes()), EXPECTED[name]
    chunks = [chunk.text for chunk in split(reading.passages)]
    text = "\n".join(chunks)
    assert reading.unread == []
    assert [one for one in wanted["must_contain"] if one not in text] == []
    assert [one for one in wanted.get("must_not_contain", []) if one in text] == []
    assert re.search(wanted.get("must_match", ""), text)
    assert any(all(one in chunk for one in wanted.get("same_passage", [])) for chunk in chunks)


@pytest.mark.parametrize(
    "name", ["budget.xlsx", "kickoff.pptx", "guide.epub", "notice.rtf", "move.eml"]
)
def test_content_chooses_the_reader(name):
    data = (FOLDER / name).read_bytes()
    assert read_file("download", data) == read_file(name, data)


def test_sheets_and_slides_keep_their_names():
    def headings(name):
        return [one.heading for one in read_file(name, (FOLDER / name).read_bytes()).passages]

    assert headings("budget.xlsx") == ["Sheet Summary", "Sheet Suppliers"]
    assert headings("kickoff.pptx") == ["Slide 1: Kiln rollout"]
