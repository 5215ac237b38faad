"""A wheel and a git URL each install outside the checkout, with all that is not Python code."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.process import Running
from tests.servers.llm import call

ROOT = Path(__file__).parent.parent

pytestmark = pytest.mark.slow


def python(*arguments):
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True)


def wheel(folder):
    python("pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
async def test_installed_copy_answers_and_serves_the_dashboard(
    source, environment, model, tmp_path
):
    target = tmp_path / "installed"
    python(
        "pip", "install", "--no-deps", "--no-build-isolation", "--target", target, source(tmp_path)
    )
    listed = ["git", "ls-files", "bots", "core", "dashboard"]
    tracked = subprocess.run(listed, cwd=ROOT, capture_output=True, text=True).stdout.split()
    assert [name for name in tracked if not (target / name).exists()] == []

    model.queue(call("calculator", expression="2+2"), "It is 4.")
    installed = environment | {"PYTHONPATH": os.fspath(target)}
    with Running(installed, "run", executable=[target / "bin" / "corvid"]) as corvid:
        await corvid.ready()
        assert (await corvid.ask("What is 2+2?"))["grounded"] is True
        assert httpx.get(f"http://127.0.0.1:{corvid.dashboard_port}").status_code == 200
