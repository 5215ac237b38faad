import json
from collections import Counter

import pytest

from core.admin.cases.case import Case, load_cases
from core.base.errors import CorvidError
from core.evals.agent import SHIPPED
from core.evals.agent.marking import holds
from core.evals.agent.suite import Suite, run_suite
from core.store import evaluations, memories
from tests.servers.llm import Failure, call, prompt_text
from tests.servers.web import WebServer

SUM = {"id": "sum", "question": "What is 6*7?", "expect_tools": "calculator", "expect_text": "42"}
CALCULATE = call("calculator", expression="6*7")


def run(services, *cases, model="openai/gpt-oss-120b", **options):
    suite = Suite("test", [Case.model_validate(case) for case in cases], **options)
    return run_suite(services, suite, model, lambda result: None)


def test_shipped_cases_cover_each_category_and_can_all_fail():
    cases = load_cases(SHIPPED)
    assert sorted(Counter(case.category for case in cases).values()) == [5] * 10 + [10, 12]
    assert all(case.expect_text for case in cases)


@pytest.mark.parametrize(
    ("text", "wanted", "found"),
    [
        ("It is 1,776.", "1776", True),
        ("It is 41.84 km", "41.8", True),
        ("It is 57.0", "57", True),
        ("I don’t KNOW", "don't know", True),
        ("It is 142", "42", False),
        ("It is 42.5", "42", False),
        ("It is 0.42", "42", False),
        ("a train", "rain", False),
    ],
)
def test_expected_text_is_matched_as_a_reader_would(text, wanted, found):
    assert holds(text, wanted) is found


async def test_a_pass_takes_the_tool_and_the_text_and_is_compared_with_the_last(services, model):
    other = SUM | {"id": "other", "category": "maths"}
    model.queue(CALCULATE, "It is 42.", "It is 42.")
    first = await run(services, SUM, other)
    assert first.failures == {"other": "did not call “calculator”"}
    assert (first.pass_rate, first.tool_call_rate, first.changes) == (0.5, 0.5, None)
    assert [(one.name, one.passed) for one in first.categories] == [("other", 1), ("maths", 0)]
    model.queue(CALCULATE, "It is 24.", CALCULATE, "It is 42.")
    second = await run(services, SUM, other)
    assert (second.changes.fixed, second.changes.broken) == (["other"], ["sum"])
    assert [row.tokens for row in services.db.run(evaluations.runs)] == [
        second.tokens,
        first.tokens,
    ]


async def test_cases_are_isolated_from_each_other_the_store_and_the_web(make_services, model):
    oslo = {"tool": "weather", "when": "oslo", "output": "Sleet."}
    case = {"question": "Is it cold for my bees in Oslo?", "memories": "I keep bees."}
    model.queue(
        call("weather", location="Oslo"),
        call("weather", location="Paris"),
        "Sleet.",
        call("datetime", timezone="Nowhere-on-Sea"),
        "No idea.",
    )
    with WebServer() as web:
        services = make_services(tools=web.settings)
        await run(services, case | {"recorded": [oslo]}, {"question": "What time is it for bees?"})
    assert not web.requests
    first, second = map(prompt_text, (model.chat_requests[2], model.chat_requests[4]))
    assert all(text in first for text in ("I keep bees.", "Sleet.", "Nothing was found."))
    assert "I keep bees" not in second
    assert "Unknown time zone" in second
    assert not services.db.run(memories.of_owners, ["terminal:eval"])


async def test_a_case_brings_its_own_files_and_documents(services, model):
    case = {
        "question": "What is our refund policy, and the port in app.py?",
        "files": {"src/app.py": "PORT = 8123"},
        "documents": {"rules.md": "Our refund policy gives customers 45 days."},
    }
    model.queue(call("read_file", path="src/app.py"))
    await run(services, case, router_help=False)
    assert "PORT = 8123" in prompt_text(model.chat_requests[1])
    assert "45 days" in prompt_text(model.chat_requests[1])
    assert len(model.chat_requests[0]["tools"]) > 10


async def test_a_judge_can_fail_a_case(services, model):
    model.queue(CALCULATE, "It is not 42.")
    model.on_schema("Mark", {"reason": "It denies the result.", "correct": False})
    report = await run(services, SUM, judge="judge")
    assert report.failures == {"sum": "the judge: It denies the result."}
    assert model.schema_requests("Mark")[0]["model"] == "judge"


async def test_a_model_that_is_away_stores_no_run_and_gets_no_stand_in(services, model):
    model.fallback = Failure(404, "No such model.", "model_not_found")
    with pytest.raises(CorvidError, match="not answering"):
        await run(services, SUM, model="typo")
    assert {body["model"] for body in model.requests} == {"typo"}
    assert not services.db.run(evaluations.runs)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([SUM | {"expected_text": "1"}], "expected_text"),
        ([SUM | {"files": {"../out.txt": ""}}], "inside the case's folder"),
        ([SUM, SUM], "More than one case"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, rows, cause):
    (file := tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(CorvidError, match=cause):
        load_cases([file])


def test_command_line_reports_on_each_model(corvid, model, tmp_path):
    (file := tmp_path / "cases.jsonl").write_text(json.dumps(SUM))
    model.queue(CALCULATE, "42", "I guess 40.")
    done = corvid("eval", "agent", file, "--model", "good", "--model", "bad", "--json")
    reports = list(map(json.loads, done.stdout.splitlines()))
    assert [(one["model"], one["pass_rate"]) for one in reports] == [("good", 1), ("bad", 0)]
    assert "Broken: sum" in corvid("eval", "agent", file, "--model", "good").stdout


@pytest.mark.parametrize(
    "name",
    [
        "attachment_summary",
        "attachment_other_words",
        "named_document",
        "every_rule",
        "itself",
        "follow_up",
    ],
)
async def test_a_whole_jobs_first_request_holds_all_that_its_answer_needs(services, model, name):
    (case,) = (case for case in load_cases(SHIPPED) if case.id == f"whole_jobs/{name}")
    await run(services, case)
    prompt = prompt_text(model.requests[0])
    assert [texts for texts in case.expect_text if not any(holds(prompt, t) for t in texts)] == []
