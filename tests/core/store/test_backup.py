import json
import shutil
import stat
import threading
from pathlib import Path

import pytest
from sqlmodel import Session

from core.base.errors import CorvidError
from core.store import indexing, memories
from core.store.backup import back_up
from core.store.restore import restore
from core.store.schema import METADATA
from tests.stored import damage, note, notes, sql


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "safe" / "monday.db"


@pytest.fixture
async def stopped(services, backup):
    """The settings of an install that was backed up, went on, and then stopped."""
    note(services, "before", *[f"filler {n} " * 100 for n in range(300)])
    back_up(services.settings, backup)
    note(services, "after")
    await services.aclose()
    return services.settings


def kept_words(services):
    return [text for text in notes(services) if "filler" not in text]


def contents(services):
    def read(session: Session):
        tables = METADATA.sorted_tables
        return {t.name: session.execute(t.select().order_by(*t.primary_key)).all() for t in tables}

    return services.db.run(read)


def test_backup_under_writes_is_one_moment_in_one_private_file(services, backup):
    done = threading.Event()

    def keep_writing():
        while not done.is_set():
            note(services, "left " * 500, "right " * 500)

    note(services, "left", "right")
    (writer := threading.Thread(target=keep_writing)).start()
    try:
        for _ in range(3):
            back_up(services.settings, backup, overwrite=True)
            [(stored,)] = sql(backup, "SELECT count(*) FROM memory")
            assert sql(backup, "SELECT number * 2 FROM revision") == [(stored,)]
    finally:
        done.set()
        writer.join()
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert list(backup.parent.iterdir()) == [backup]


def test_backup_replaces_nothing_unasked(services, backup):
    note(services, "x")
    backup.parent.mkdir()
    backup.write_text("precious")
    with pytest.raises(CorvidError, match="--force"):
        back_up(services.settings, backup)
    assert backup.read_text() == "precious"
    assert len({back_up(services.settings, backup.parent) for _ in range(3)}) == 3


@pytest.mark.parametrize("name", ["home", "home/new/b.db", "home/corvid.db", "link/b.db"])
def test_backup_stays_out_of_the_data_folder(services, tmp_path, name):
    note(services, "x")
    (tmp_path / "link").symlink_to(tmp_path / "home")
    with pytest.raises(CorvidError, match="outside the data folder"):
        back_up(services.settings, tmp_path / name, overwrite=True)


def test_there_is_no_backup_of_nothing(services, backup):
    with pytest.raises(CorvidError, match="nothing to back up"):
        back_up(services.settings, backup)
    assert not backup.exists()


async def test_restore_brings_back_every_row_and_keeps_what_it_replaces(
    start, make_services, backup
):
    chat = await start()
    await chat.say("ana", "I keep bees in Ghent, naïvely 🐝")
    await chat.command("ana", "remind", "every day at 9am water the fern")
    erased = note(chat.services, "erased")
    chat.services.db.run(memories.remove, [erased.id])
    back_up(chat.services.settings, backup)

    elsewhere = {"home": backup.parent.parent / "other", "database_url": None}
    assert restore(make_services(**elsewhere).settings, backup) is None
    restored = make_services(**elsewhere)
    lasting = ("memory", "turn", "turnevent", "reminder", "post", "derivation", "revision")
    for table in lasting:
        assert contents(restored)[table] == contents(chat.services)[table] != []
    assert note(restored, "new").id > erased.id


async def test_restore_can_be_undone(stopped, make_services, backup):
    kept = restore(stopped, backup)
    services = make_services()
    assert kept_words(services) == ["before"]
    assert note(services, "new").id == 302
    await services.aclose()
    assert kept.parent == stopped.backups
    restore(stopped, kept)
    assert kept_words(make_services()) == ["after", "before"]


def test_restore_is_refused_while_corvid_runs(stopped, make_services, backup):
    assert "after" in notes(running := make_services())
    with pytest.raises(CorvidError, match="Corvid is running"):
        restore(stopped, backup)
    assert "after" in notes(running)


@pytest.mark.slow
async def test_postgresql_is_restored_only_when_no_machine_uses_it(
    stopped, make_services, postgres_url, backup, tmp_path
):
    here = make_services(database_url=postgres_url, encryption_key="a long key").settings
    note(worker := make_services(database_url=postgres_url, home=tmp_path / "far"), "replaced")
    with pytest.raises(CorvidError, match="Corvid is running"):
        restore(here, backup)
    await worker.aclose()
    kept = restore(here, backup)
    assert kept_words(make_services(database_url=postgres_url)) == ["before"]
    assert b"replaced" not in kept.read_bytes()


def cut_short(file):
    file.write_bytes(file.read_bytes()[:20_000])


HARMS = {
    "damaged": (damage, "damaged"),
    "cut": (cut_short, "damaged"),
    "text": (lambda file: file.write_text("Dear diary, " * 50), "not a Corvid database"),
    "empty": (lambda file: file.write_text(""), "not a Corvid database"),
    "foreign": (lambda file: sql(file, "DROP TABLE alembic_version"), "not a Corvid database"),
    "newer": (lambda file: sql(file, "UPDATE alembic_version SET version_num = '9999'"), "newer"),
    "missing": (lambda file: file.unlink(), "no file"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_bad_backup_is_refused_and_changes_nothing(stopped, make_services, backup, harm):
    spoil, cause = HARMS[harm]
    spoil(backup)
    with pytest.raises(CorvidError, match=cause):
        restore(stopped, backup)
    assert kept_words(make_services()) == ["after", "before"]
    assert not list(stopped.home.glob("*.partial*"))


async def test_qdrant_is_compared_afresh_after_a_restore(services, make_services, backup):
    services.db.run(indexing.set_mark, "collection", "partition", 7)
    back_up(services.settings, backup)
    await services.aclose()
    restore(services.settings, backup)
    assert make_services().db.run(indexing.marks, "collection", ["partition"]) == {"partition": 0}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
class TestOnSqlite:
    async def test_the_log_of_a_killed_process_is_kept_and_not_applied(
        self, stopped, make_services, backup, tmp_path
    ):
        note(running := make_services(), "only in the log")
        shutil.copytree(stopped.home, home := tmp_path / "killed")
        assert (home / "corvid.db-wal").stat().st_size
        kept = restore(running.settings.model_copy(update={"home": home}), backup)
        assert [file.name for file in home.glob("corvid.db*")] == ["corvid.db"]
        assert kept_words(make_services(home=home)) == ["before"]
        assert sql(kept, "SELECT id FROM memory WHERE text = 'only in the log'")

    def test_a_damaged_database_spoils_no_backup_and_can_be_replaced(
        self, stopped, make_services, backup
    ):
        damage(database := stopped.home / "corvid.db", start=0)
        cut_short(database)
        ruins, good = database.read_bytes(), backup.read_bytes()
        with pytest.raises(CorvidError, match="damaged"):
            back_up(stopped, backup, overwrite=True)
        assert backup.read_bytes() == good
        assert restore(stopped, backup).read_bytes() == ruins
        assert kept_words(make_services()) == ["before"]


@pytest.mark.slow
def test_commands(stopped, corvid, make_services, backup):
    made = json.loads(corvid("backup", "--json").stdout)
    assert made["path"].startswith(str(stopped.backups))
    assert corvid("backup", "nightly/").returncode == 0
    assert len(list(Path("nightly").glob("corvid-*.db"))) == 1
    refused = corvid("backup", backup)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "is kept as" in corvid("restore", backup).stdout
    assert kept_words(make_services()) == ["before"]
