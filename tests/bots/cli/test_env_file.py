import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bots.cli.env_file import update_env_file
from core.base.errors import CorvidError
from core.settings.sources import read_dotenv


def test_comments_order_and_other_values_stay(tmp_path):
    file = tmp_path / ".env"
    file.write_text("# Café\nA='two\nlines' # why\n\nexport B=old\nC=$HOME")
    file.chmod(0o644)
    update_env_file(file, {"B": "new", "D": "added"})
    assert file.read_text() == "# Café\nA='two\nlines' # why\n\nexport B=new\nC=$HOME\nD=added\n"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert [path.name for path in tmp_path.iterdir()] == [".env"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_is_read_like_any_other(tmp_path, encoding):
    file = tmp_path / ".env"
    file.write_bytes("A=old\r\nB=café\r\nA=older\r\n".encode(encoding))
    update_env_file(file, {"A": "new"})
    assert read_dotenv(file) == {"A": "new", "B": "café"}


def test_a_link_stays_a_link(tmp_path):
    link = tmp_path / ".env"
    link.symlink_to("secrets")
    update_env_file(link, {"A": "1"})
    assert link.is_symlink()
    assert (tmp_path / "secrets").read_text() == "A=1\n"


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(CorvidError, match=r"Cannot write .*missing"):
        update_env_file(tmp_path / "missing" / ".env", {"A": "1"})


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("ab1 #$'\"\\=,{}"))
def test_any_value_reads_back_unchanged(tmp_path_factory, value):
    file = tmp_path_factory.mktemp("env") / ".env"
    update_env_file(file, {"A": value, "B": "'next'"})
    assert read_dotenv(file) == {"A": value, "B": "'next'"}
