import json
import shutil

import pytest

from tests.planning import plan, step
from tests.servers.llm import call, prompt_text

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")

GOAL = "make the tests pass"
RUN_TESTS = call("run_shell", command="python3 test_add.py")
MEND = call("write_file", path="add.py", content="def add(a, b):\n    return a + b  # mended\n")
MET = {"met": True, "reason": "The tests pass."}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "add.py").write_text("def add(a, b):\n    return a - b\n")
    (folder / "test_add.py").write_text("from add import add\nassert add(1, 2) == 3\n")
    return folder


@pytest.fixture
def pursue(corvid, project):
    def run(*flags, **more):
        done = corvid("goal", GOAL, "--enable-tools", "--folder", project, "--json", *flags, **more)
        answer = json.loads(done.stdout)
        assert done.returncode == (0 if answer["met"] else 1)
        return answer | {"log": done.stderr}

    return run


def test_a_goal_is_worked_on_step_by_step_with_each_role(pursue, model, project):
    steps = [step("Run test_add.py", "run_shell"), step("Mend add.py", "write_file")]
    model.on_schema("Plan", plan(*steps))
    model.on_schema("Verdict", MET)
    model.queue(RUN_TESTS, "The assertion fails.", MEND, "It subtracted.")
    roles = ("reasoning", "action", "reflection")
    answer = pursue("--yes", env={f"CORVID_LLM__{role.upper()}__MODEL": role for role in roles})
    assert answer["met"]
    assert "Files written: add.py" in answer["response"]
    assert "a + b" in (project / "add.py").read_text()
    assert "The assertion fails." in prompt_text(model.chat_requests[2])
    assert tuple(dict.fromkeys(body["model"] for body in model.requests)) == roles
    assert "write_file add.py → Wrote" in answer["log"]


@pytest.mark.parametrize(
    ("calls", "objection"),
    [
        ([], "No tool call has succeeded."),
        ([MEND], "No test or build was run"),
        ([RUN_TESTS, call("run_shell", command="echo tests pass")], "does not succeed"),
        ([RUN_TESTS, call("run_shell", command="cd . && touch test_b.py")], "does not succeed"),
        ([call("run_shell", command="python3 test_add.py 2>&1 | tail -3")], "does not succeed"),
        ([call("run_shell", command="python3 test_add.py; echo $?")], "does not succeed"),
        ([call("run_shell", command="python3 test_add.py || true")], "No test or build was run"),
        ([MEND, RUN_TESTS, call("write_file", path="add.py", content="")], "does not succeed"),
    ],
)
def test_a_models_word_does_not_meet_a_goal(pursue, model, calls, objection):
    model.on_schema("Verdict", MET)
    model.queue(*calls)
    model.fallback = "All tests pass!"
    answer = pursue("--yes")
    assert not answer["met"]
    assert objection in answer["response"]


def test_tests_that_pass_through_a_pipe_meet_the_goal(pursue, model):
    model.on_schema("Verdict", MET)
    model.queue(MEND, call("run_shell", command="python3 test_add.py | tail -3"), "Done.")
    assert pursue("--yes")["met"]


def test_reflection_replans_until_the_goal_is_met(pursue, model):
    model.on_schema("Verdict", {"met": False, "reason": "It fails.", "steps": ["Mend add.py"]}, MET)
    model.queue(RUN_TESTS, "It fails.", MEND, "Mended.")
    answer = pursue("--yes")
    assert (answer["met"], answer["plan"]) == (True, [GOAL, "Mend add.py"])


def test_iterations_are_bounded(pursue, model):
    numbers = iter(range(99))
    model.fallback = lambda body: (
        call("read_file", path=f"{next(numbers)}.py") if body.get("tools") else "Lost."
    )
    answer = pursue("--max-iterations", 4)
    assert "limit of 4 iterations" in answer["response"]
    assert len(model.chat_requests) == 4


@pytest.mark.parametrize(("typed", "met"), [("y\ny\n", True), ("", False)])
def test_changes_wait_for_approval_in_the_terminal(pursue, model, project, typed, met):
    model.on_schema("Verdict", MET)
    model.queue(MEND, RUN_TESTS, "Done.")
    answer = pursue(input=typed)
    assert "May I run `write_file`?" in answer["log"]
    assert answer["met"] is met
    assert ("a + b" in (project / "add.py").read_text()) is met


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs Rust")
@pytest.mark.parametrize(("sign", "met"), [("+", True), ("*", False)])
def test_a_crate_is_judged_by_its_own_tests(pursue, model, project, sign, met):
    code = "pub fn add(a: i32) -> i32 { a %s 1 }\n#[test]\nfn adds() { assert_eq!(add(2), 3); }\n"
    (project / "Cargo.toml").write_text('[package]\nname = "sums"\nversion = "0.1.0"\n')
    (project / "src").mkdir()
    (project / "src/lib.rs").write_text(code % "-")
    model.on_schema("Verdict", MET)
    mend = call("write_file", path="src/lib.rs", content=code % sign)
    model.queue(call("cargo", action="test"), mend, call("cargo", action="check"), "Mended.")
    assert pursue("--yes")["met"] is met
