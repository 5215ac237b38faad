import json

from core.types.events import AXES

SUM = {"question": "15% of 2850?", "answer": "It is 427.50.", "evidence": ["427.5"]}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def printed(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_route_answers_each_line_with_no_model_call(corvid, model):
    routes = printed(corvid("route", "-", "--json", input="hi\n\n5 stone in kg\n"))
    assert [route["tools"][:1] for route in routes] == [[], [], ["unit_converter"]]
    assert routes[2]["decision"] == "needs_search"
    assert not model.requests


def test_critic_checks_each_line_with_no_model_call(corvid, model):
    cases = lines(SUM, SUM | {"answer": "It is 9."}, SUM | {"evidence": []})
    right, wrong, bare = printed(corvid("critic", "-", "--no-model", "--json", input=cases))
    assert (right["grounded"], wrong["grounded"], wrong["unsupported"]) == (
        True,
        False,
        ["It is 9."],
    )
    assert (bare["grounded"], bare["grounding"]) == (None, None)
    assert not model.requests


def test_critic_adds_the_models_scores_or_says_not_scored(corvid, model):
    good = {axis: {"reason": "Fine.", "score": 0.9} for axis in AXES} | {"issues": []}
    model.on_schema("Scores", good, "nonsense")
    shown = corvid("critic", "-", input=lines(SUM, SUM)).stdout
    assert "faithfulness 0.90: Fine.\n  confidence: high" in shown
    assert shown.count("not scored") == 1


def test_critic_names_a_bad_line(corvid):
    result = corvid("critic", "-", "--no-model", input=lines(SUM, {"question": "?"}))
    assert result.returncode == 1
    assert "line 2: answer" in result.stderr


def test_evaluations_count_what_is_wrong(corvid, tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_text(lines({"text": "2+2", "tool": "calculator"}, {"text": "hi", "tool": "weather"}))
    (report,) = printed(corvid("eval", "routes", file, "--json"))
    assert report["accuracy"] == 0.5
    assert report["misses"] == [{"text": "hi", "expected": "weather", "chosen": None}]

    ungrounded = SUM | {"grounded": False}
    file.write_text(lines(SUM | {"grounded": True}, ungrounded, ungrounded | {"answer": "9"}))
    (report,) = printed(corvid("eval", "grounding", file, "--json"))
    assert report["kinds"]["all"]["shipped"] == 0.75
    assert report["kinds"]["all"]["cross_validated"] is None


def test_routing_holds_its_accuracy_on_public_data(corvid, shared_data):
    (report,) = printed(corvid("eval", "routes", shared_data / "routes.jsonl", "--json"))
    assert report["accuracy"] >= 0.95


def test_grounding_holds_its_accuracy_on_public_data(corvid, shared_data):
    (report,) = printed(corvid("eval", "grounding", shared_data / "grounding.jsonl", "--json"))
    assert report["kinds"]["qa"]["cross_validated"] >= 0.77
    assert report["kinds"]["summary"]["cross_validated"] >= 0.63
