import json
from datetime import UTC, datetime

import pytest

from core.base.errors import CorvidError
from core.memory.importing import ImportedMessage, import_messages
from core.text.jsonl import parse_row
from tests.remembering import ADA, recalled


def read(**fields):
    return parse_row(json.dumps({"id": 1, "text": "x"} | fields), ImportedMessage, "line 1")


@pytest.mark.parametrize(
    "written",
    [
        "2023-05-08T13:56:00",
        "2023-05-08T15:56:00+02:00",
        "2023-05-08 13:56:00Z",
        1683554160,
        "1683554160.000000",
        "1:56 pm on 8 May, 2023",
        "08.05.2023, 13:56:00",
    ],
)
def test_reads_times_as_exports_write_them(written):
    assert read(at=written).at == datetime(2023, 5, 8, 13, 56, tzinfo=UTC)


@pytest.mark.parametrize(
    "bad", [{"at": "soonish"}, {"at": "01/03/2024"}, {"text": None}, {"text": "x" * 100_001}]
)
def test_a_bad_field_is_named(bad):
    with pytest.raises(CorvidError, match=f"line 1: {next(iter(bad))}"):
        read(**bad)


async def test_importing_again_adds_nothing_and_replaces_what_changed(services):
    first = [read(id=1, text="I keep bees."), read(id=2, text="I play the cello.\0\ud800")]
    assert len((await import_messages(services, ADA.identity, first)).ids) == 2
    again = await import_messages(services, ADA.identity, first)
    assert (again.ids, again.unchanged) == ([], 2)
    edited = await import_messages(services, ADA.identity, [read(id=1, text="I keep wasps.")])
    assert edited.replaced == 1
    assert await recalled(services, "Which insects do I keep?", limit=1) == ["I keep wasps."]
    assert "I keep bees." not in await recalled(services, "bees")


def test_the_command_line_imports_searches_and_reindexes(corvid, tmp_path):
    rows = [
        {"id": "a", "text": "I keep bees.", "speaker": "Ada", "at": "2024-03-01"},
        {"id": "b", "text": "The boiler broke.", "speaker": "Ben"},
    ]
    file = tmp_path / "chat.jsonl"
    file.write_text("\r\n".join(map(json.dumps, rows)), encoding="utf-16")
    done = corvid("memory", "import", file, "--user", "ada", "--no-model", "--json")
    assert json.loads(done.stdout)["imported"] == 2
    assert json.loads(corvid("reindex", "--json").stdout)["reindexed"] == 2

    def ids(user):
        arguments = ("memory", "search", "-", "--user", user, "--limit", 2, "--json")
        lines = corvid(*arguments, input="bees\n\nheating\n").stdout.splitlines()
        return [[result["id"] for result in json.loads(line)["results"]] for line in lines]

    assert ids("ada") == [["a", "b"], [], ["b", "a"]]
    assert ids("ben") == [[], [], []]
