import asyncio
import shlex
import shutil
import socket
from functools import partial
from uuid import uuid4

import psutil
import pytest

from tests.waiting import until

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


def python(code):
    return f"python3 -c {shlex.quote(code)}"


def running(marker):
    processes = psutil.process_iter(["cmdline"])
    return [process for process in processes if marker in (process.info["cmdline"] or [])]


@pytest.fixture
def marker():
    """A number of seconds to sleep that tells this test's processes from all others."""
    return f"60.{uuid4().int % 10**12}"


async def test_a_script_with_a_pipeline_works_on_the_folder(call, project):
    script = "printf 'b\\na\\nb\\n' > words\r\nsort words | uniq -c | awk '{print $2, $1}'\npwd >&2"
    assert (await call("run_shell", command=script)).output == "a 1\nb 2\n/workspace\n"
    assert (project / "words").read_text() == "b\na\nb\n"


async def test_a_failure_gives_the_exit_code_and_the_output(call):
    assert (await call("run_shell", command="echo oops; exit 3")).error == "Exit code 3.\noops"


async def test_no_part_of_a_refused_script_runs(call, project):
    assert "interactive" in (await call("run_shell", command="touch made; vim made")).error
    assert not (project / "made").exists()


async def test_a_command_that_reads_input_does_not_wait(call):
    assert (await call("run_shell", command="cat")).output == "Done, with no output."


async def test_git_can_commit(call):
    script = "git init -q && git commit -q --allow-empty -m First && git log --format='%an: %s'"
    assert (await call("run_shell", command=script)).output == "Corvid: First\n"


async def test_there_is_no_network(call):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket; socket.create_connection({listener.getsockname()})"
        result = await call("run_shell", command=python(code))
    assert "ConnectionRefusedError" in result.error


async def test_no_process_inside_holds_corvids_environment(call, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "made-up-value")
    result = await call("run_shell", command="env; cat /proc/[0-9]*/environ; true")
    assert "HOME=/tmp" in result.output
    assert "made-up-value" not in result.output


async def test_corvids_data_and_other_folders_are_out_of_sight(workspace, project):
    call = workspace(folder=None)
    home = call.services.settings.home
    await call("list_files")
    for path in (home, project):
        assert path.exists()
        assert "No such file" in (await call("run_shell", command=f"ls {path}")).error
    assert "Read-only" in (await call("run_shell", command="touch ../made")).error


async def test_corvids_files_are_hidden_inside_a_project(workspace, project):
    call = workspace(home=project / "data")
    (project / "data").mkdir(exist_ok=True)
    for name in ("data/notes", ".env", "open.txt"):
        (project / name).write_text(f"words of {name}\n")
    result = await call("run_shell", command="grep -rhs words .; echo x > .env; mv data x; true")
    assert [line for line in result.output.splitlines() if "words" in line] == ["words of open.txt"]
    assert (project / ".env").read_text() == "words of .env\n"
    assert (await call("list_files", recursive=True)).output == "open.txt (18 bytes)"
    assert "closed to tools" in (await call("read_file", path="data/notes")).error


async def test_tools_cannot_leave_settings_for_the_next_start(call, project):
    assert "closed to tools" in (await call("write_file", path="corvid.toml", content="")).error
    await call("run_shell", command="echo '# new' > corvid.toml")
    [kept] = project.iterdir()
    assert kept.name.startswith("corvid.toml.refused-")


async def test_a_folder_with_corvids_data_deep_inside_is_refused(workspace, project):
    (project / "a" / "data").mkdir(parents=True)
    call = workspace(home=project / "a" / "data")
    assert "Corvid's own data" in (await call("run_shell", command="ls")).error


async def test_read_only_mode_changes_nothing(workspace, project):
    call = workspace(read_only=True)
    (project / "notes").write_text("kept")
    assert "Unknown tool" in (await call("write_file", path="notes", content="")).error
    assert "Read-only" in (await call("run_shell", command="echo lost > notes")).error
    assert (await call("run_shell", command="cat notes")).output == "kept"


async def test_the_time_limit_ends_every_process(workspace, marker):
    result = await workspace(timeout_seconds=0.5)("run_shell", command=f"sleep {marker} & wait")
    assert result.error == "Stopped at the time limit of 0.5 s."
    await until(lambda: not running(marker))


async def test_background_processes_end_with_the_command(call, marker):
    assert (await call("run_shell", command=f"sleep {marker} & echo done")).output == "done\n"
    await until(lambda: not running(marker))


async def test_cancelling_the_call_ends_the_command(call, marker):
    task = asyncio.create_task(call("run_shell", command=f"sleep {marker}"))
    await until(lambda: running(marker))
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await until(lambda: not running(marker))


async def test_one_process_cannot_pass_the_memory_limit(workspace):
    result = await workspace(memory_mb=64)("run_shell", command=python("bytearray(100 * 2**20)"))
    assert "MemoryError" in result.error


async def test_processes_share_the_memory_limit(workspace):
    hold = python("import time; held = b'x' * 40 * 2**20; time.sleep(60)")
    result = await workspace(memory_mb=64)("run_shell", command=f"{hold} & {hold}")
    assert result.error == "Stopped at the memory limit of 64 MiB."


async def test_the_number_of_processes_is_limited(workspace):
    script = "for i in $(seq 20); do sleep 60 & done; wait"
    result = await workspace(max_processes=8, timeout_seconds=5)("run_shell", command=script)
    # The kernel refuses an ordinary user's fork. Root's processes are counted and stopped.
    assert "limit of 8 processes" in result.error or "fork: " in result.error


@pytest.mark.parametrize("ending", ["true", "false"])
async def test_long_output_keeps_its_start_and_its_end(call, ending):
    result = await call("run_shell", command=f"seq 100000; {ending}")
    text = result.output or result.error
    assert len(text) <= 64 * 1024
    assert "1\n2\n3\n" in text[:30]
    assert "bytes left out" in text
    assert text.rstrip().endswith("\n100000")
    assert result.truncated


@pytest.mark.parametrize(
    ("program", "cause"),
    [(None, "not installed"), ("echo 'bwrap: no namespaces' >&2; exit 1", "bwrap: no namespaces")],
)
async def test_nothing_runs_without_a_sandbox(call, project, tmp_path, monkeypatch, program, cause):
    if program:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{program}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setattr(shutil, "which", partial(shutil.which, path=str(tmp_path)))
    assert cause in (await call("run_shell", command="touch made")).error
    assert not (project / "made").exists()
