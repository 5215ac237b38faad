import pytest
from sqlalchemy.exc import IntegrityError

from core.base.errors import CorvidError
from core.plugin.tool_context import ToolContext, ToolError
from core.store import memories
from core.store.backup import back_up
from core.store.database import DatabaseUnavailable
from core.store.derivations import Tombstone
from core.store.restore import change_key, restore
from core.tools.workspace.location import folder_for
from tests.stored import all_bytes, damage, note, notes

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

KEY = "it's a \"long\" kéy; x'00'"


async def stopped_with(services, *texts):
    note(services, *texts)
    await services.aclose()
    return services.settings


async def test_no_plain_text_is_in_the_data_folder_or_a_backup(start, corvid, model, tmp_path):
    (tmp_path / "handbook.md").write_text("# Handbook\n\nThe canteen serves marzipan.")
    assert corvid("docs", "add", "handbook.md", env={"CORVID_ENCRYPTION_KEY": KEY}).returncode == 0
    model.fallback = "Noted, zeppelin."
    chat = await start(encryption_key=KEY)
    await chat.say("ana", "I keep a quokka")
    await chat.command("ana", "remind", "in 2 hours feed the axolotl")
    await chat.say("ana", "What does the canteen serve?")
    assert "marzipan" in str(model.requests[-1])
    home = chat.services.settings.home
    backup = back_up(chat.services.settings, tmp_path / "backup.db")
    written = all_bytes(home) + backup.read_bytes()
    for plain in ("marzipan", "zeppelin", "quokka", "axolotl", "handbook", "SQLite format", KEY):
        assert plain.encode() not in written


@pytest.mark.parametrize(
    ("made_with", "opened_with", "told"),
    [
        (KEY, "another", "the key is wrong"),
        (KEY, None, "set CORVID_ENCRYPTION_KEY"),
        (None, KEY, "run `corvid encrypt`"),
    ],
)
async def test_the_wrong_key_is_named_and_harms_nothing(
    make_services, capfd, made_with, opened_with, told
):
    home = (await stopped_with(make_services(encryption_key=made_with), "bees")).home
    before = all_bytes(home)
    with pytest.raises(CorvidError, match=told):
        notes(make_services(encryption_key=opened_with))
    assert all_bytes(home) == before
    assert capfd.readouterr().err == ""


async def test_encrypting_changing_the_key_and_going_back(services, make_services):
    services.db.run(memories.remove, [note(services, "bees", "erased").id])
    with pytest.raises(CorvidError, match="Corvid is running"):
        change_key(services.settings, "", KEY)
    await services.aclose()
    (services.settings.home / "corvid.db.killed.partial").write_text("bees")
    for old, new in [("", KEY), (KEY, "second"), ("second", "")]:
        assert change_key(services.settings, old, new)
        assert (b"bees" in all_bytes(services.settings.home)) == (not new)
        opened = make_services(encryption_key=new or None)
        assert notes(opened) == ["bees"]
        await opened.aclose()
    assert note(make_services(), "new").id == 3


async def test_a_backup_needs_its_key_and_a_plain_one_is_encrypted_on_its_way_in(
    make_services, tmp_path
):
    plain = await stopped_with(make_services(home=tmp_path / "plain"), "from plain")
    secret = await stopped_with(make_services(encryption_key=KEY), "from secret")
    with pytest.raises(CorvidError, match="set CORVID_ENCRYPTION_KEY"):
        restore(plain, back_up(secret, tmp_path / "secret.db"))
    kept = restore(secret, back_up(plain, tmp_path / "plain.db"))
    assert b"from " not in all_bytes(secret.home) + kept.read_bytes()
    opened = make_services(encryption_key=KEY)
    assert notes(opened) == ["from plain"]
    await opened.aclose()
    restore(secret, tmp_path / "secret.db")
    assert notes(make_services(encryption_key=KEY)) == ["from secret"]


async def test_sqlciphers_errors_are_sorted_like_sqlites(make_services, tmp_path):
    services = make_services(encryption_key=KEY)
    with pytest.raises(IntegrityError):
        services.db.run(lambda s: s.execute(Tombstone.__table__.insert(), [{"ref": "a"}] * 2))
    await stopped_with(services, *["bees " * 1000] * 200)
    damage(services.settings.home / "corvid.db")
    with pytest.raises(DatabaseUnavailable, match="damaged"):
        notes(make_services(encryption_key=KEY))
    with pytest.raises(CorvidError, match="damaged"):
        back_up(services.settings, tmp_path / "backup.db")


async def test_no_workspace_is_kept_in_an_encrypted_data_folder(make_services):
    services = make_services(encryption_key=KEY)
    with pytest.raises(ToolError, match="encrypted"):
        folder_for(
            ToolContext(services.settings, services.clock, await services.directory.local(), None)
        )


@pytest.mark.slow
async def test_the_command_reads_the_old_key_from_standard_input(corvid, make_services):
    await stopped_with(make_services(encryption_key=KEY), "bees")
    new = {"CORVID_ENCRYPTION_KEY": "second"}
    assert "another key" in corvid("encrypt", env=new).stderr
    guessed = corvid("encrypt", input="a guess\n", env=new)
    assert (guessed.returncode, "The old key does not open" in guessed.stderr) == (1, True)
    assert corvid("encrypt", input=f"{KEY}\n", env=new).returncode == 0
    assert "already" in corvid("encrypt", env=new).stdout
    assert notes(make_services(encryption_key="second")) == ["bees"]
