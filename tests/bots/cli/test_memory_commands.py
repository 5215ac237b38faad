import json

import pytest

pytestmark = pytest.mark.slow


def test_a_person_manages_their_memory_and_a_job_runs_by_hand(corvid, model):
    fact = {"message": 1, "kind": "identity", "key": "hobby", "value": "bees", "confidence": 1}
    model.on_schema("Facts", {"facts": [fact]})
    assert corvid("memory", "remember", "I keep bees.", "--user", "ana").returncode == 0
    ran = json.loads(corvid("jobs", "run", "extract", "--json").stdout)
    assert ran == {"job": "extract", "changed": {"messages_read": 1, "fact_added": 1}}
    listed = json.loads(corvid("memory", "list", "--user", "ana", "--json").stdout)
    assert (listed["kind"], listed["pinned"]) == ("fact", True)
    assert "Forgotten for good" in corvid("memory", "forget", listed["id"], "--user", "ana").stdout
    assert json.loads(corvid("people", "export", "terminal:ana").stdout)["memories"] == []


def test_erasing_asks_first(corvid):
    corvid("memory", "remember", "I keep bees.")
    assert "corvid memory erase" in corvid("memory", "forget", "everything").stdout
    assert corvid("people", "erase", "terminal:cli", input="n\n").returncode == 1
    assert json.loads(corvid("memory", "erase", "--yes", "--json").stdout)["memories"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("jobs", "run", "turn"), "consolidate"),
        (("people", "export", "slack:U9"), "has not met slack:U9"),
    ],
)
def test_a_wrong_name_is_one_line(corvid, arguments, cause):
    result = corvid(*arguments)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr
