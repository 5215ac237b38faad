import re
import tomllib
from pathlib import Path

import pytest

import core
from bots.cli import COMMANDS
from core.settings import Settings
from tests import settings_reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_settings_reference_is_current():
    assert settings_reference.PAGE.read_text() == settings_reference.reference(), "run `make docs`"


def test_example_settings_are_valid_as_shipped_and_with_every_line_on():
    text = (ROOT / "corvid.example.toml").read_text()
    assert Settings.model_validate(tomllib.loads(text)) == Settings()
    assert Settings.model_validate(tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", text))).access.admins


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_settings_shown_are_valid(page):
    for block in re.findall(r"(?s)```toml\n(.*?)```", page.read_text()):
        if "project" not in (tree := tomllib.loads(block)):
            assert Settings.model_validate(tree)


def test_public_surface_is_written_down():
    page = (ROOT / "docs" / "compatibility.md").read_text()
    assert all(getattr(core, name) for name in core.__all__)
    assert [name for name in (*core.__all__, *COMMANDS) if f"`{name}`" not in page] == []
