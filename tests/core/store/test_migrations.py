"""Upgrades, tried with a copy of Corvid that has one more migration."""

import shutil
from pathlib import Path

import pytest
from sqlalchemy import inspect

from core.base.errors import CorvidError
from core.store.migrations import REVISIONS
from core.store.restore import restore
from tests.stored import all_bytes, note, notes, sql

ROOT = Path(__file__).parents[3]
NEXT = f"{int(REVISIONS[-1]) + 1:04}"
MIGRATION = f"""
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{NEXT}", "{REVISIONS[-1]}"

def upgrade():
    with op.batch_alter_table("memory", table_kwargs={{"sqlite_autoincrement": True}}) as memory:
        memory.add_column(sa.Column("mood", sa.String()))
    op.execute("UPDATE memory SET text = upper(text)")
"""


@pytest.fixture
async def next_corvid(corvid, services, tmp_path):
    """Opens the database with the next version. `then` is a last line for its migration."""
    note(services, "bees")
    await services.aclose()
    for package in ("core", "bots"):
        shutil.copytree(ROOT / package, tmp_path / "next" / package)

    def run(then="", **variables):
        versions = tmp_path / "next/core/store/migrations/versions"
        (versions / f"{NEXT}_moods.py").write_text(f"{MIGRATION}    {then}\n")
        return corvid("docs", "list", env={"PYTHONPATH": str(tmp_path / "next"), **variables})

    return run


@pytest.mark.slow
def test_a_migration_makes_a_backup_that_the_old_version_opens(
    next_corvid, services, make_services, tmp_path
):
    upgraded = next_corvid()
    [backup] = services.settings.backups.iterdir()
    assert (upgraded.returncode, str(backup) in upgraded.stderr) == (0, True)
    assert next_corvid().stderr == ""
    with pytest.raises(CorvidError, match="from a newer Corvid"):
        notes(make_services())
    if services.settings.database_url:  # the way back from a newer PostgreSQL is a new database
        services = make_services(database_url=None)
    kept = restore(services.settings, backup)
    assert notes(make_services(database_url=None)) == ["bees"]
    assert kept is None or sql(kept, "SELECT text, mood FROM memory") == [("BEES", None)]


@pytest.mark.slow
@pytest.mark.parametrize("then", ["raise RuntimeError", "import os; os.kill(os.getpid(), 9)"])
def test_an_interrupted_migration_changes_nothing(next_corvid, make_services, then):
    assert next_corvid(then).returncode != 0
    assert notes(services := make_services()) == ["bees"]
    assert "mood" not in str(inspect(services.db.engine).get_columns("memory"))


@pytest.mark.slow
def test_no_backup_means_no_migration(next_corvid, make_services, tmp_path):
    (tmp_path / "file").touch()
    refused = next_corvid(CORVID_BACKUP_FOLDER=str(tmp_path / "file" / "backups"))
    assert "starts with a backup, and that failed" in refused.stderr
    assert notes(make_services()) == ["bees"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("ending", ["stopped", "killed", "without a log"])
async def test_a_newer_database_is_refused_with_its_bytes_untouched(
    services, make_services, tmp_path, ending
):
    note(services, "bees")
    sql(file := services.settings.home / "corvid.db", "UPDATE alembic_version SET version_num = 9")
    if ending != "killed":
        await services.aclose()
    if ending == "without a log":
        sql(file, "PRAGMA journal_mode=DELETE")
    ignored = shutil.ignore_patterns("*-shm")
    home = shutil.copytree(services.settings.home, tmp_path / "newer", ignore=ignored)
    before = all_bytes(home)
    with pytest.raises(CorvidError, match=r"format 9, from a newer Corvid"):
        notes(make_services(home=home))
    (home / "corvid.db-shm").unlink(missing_ok=True)  # an index of the log, made by any reader
    assert all_bytes(home) == before
