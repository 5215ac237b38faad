import os
import shutil

import pytest

from core.base.errors import CorvidError
from core.files import MAX_FILE_BYTES
from core.store import derivations, documents
from tests.sample_files import pdf, word


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "handbook"
    (folder / "hr").mkdir(parents=True)
    (folder / "refunds.md").write_text("# Refunds\nRefunds take 30 days.")
    (folder / "hr" / "leave.pdf").write_bytes(pdf("Cover", "Staff get 25 days of leave."))
    return folder


async def test_a_folder_goes_in_with_pages_and_headings(library, folder, services):
    assert (await library.add([folder])).added == ["refunds.md", "hr/leave.pdf"]
    chunks = [
        (one.source, chunk.page, chunk.heading)
        for one in await library.documents()
        for chunk in services.db.run(documents.chunks_of, one.id)
    ]
    assert chunks == [
        ("hr/leave.pdf", 1, None),
        ("hr/leave.pdf", 2, None),
        ("refunds.md", None, "Refunds"),
    ]


async def test_adding_again_skips_the_unchanged_and_replaces_the_changed(library, folder, stored):
    await library.add([folder])
    (folder / "refunds.md").write_text("Refunds take 14 days.")
    report = await library.add([folder, folder / "hr" / ".." / "hr" / "leave.pdf"])
    assert (report.replaced, set(report.unchanged)) == (["refunds.md"], {"hr/leave.pdf"})
    assert stored() == {
        "hr/leave.pdf": "Cover Staff get 25 days of leave.",
        "refunds.md": "Refunds take 14 days.",
    }


async def test_each_bad_file_is_named_with_its_cause_and_the_rest_go_in(library, folder):
    (folder / "scan.pdf").write_bytes(pdf(None))
    (folder / "locked.pdf").write_bytes(pdf("Secret", encrypted=True))
    (folder / "cut.docx").write_bytes(word("Hello")[:900])
    with (folder / "huge.txt").open("wb") as huge:
        huge.truncate(MAX_FILE_BYTES + 1)
    os.mkfifo(folder / "pipe.txt")
    report = await library.add([folder, folder / "typo.md", "x" * 5000, "http://"])
    causes = {
        "cut.docx": "damaged",
        "huge.txt": "too large",
        "locked.pdf": "encrypted",
        "pipe.txt": "not a regular file",
        "scan.pdf": "no legible text",
        "typo.md": "no such file",
        "xxx": "too long",
        "http://": "not a valid URL",
    }
    for (name, cause), failure in zip(causes.items(), report.failed, strict=True):
        assert name in failure and cause in failure
    assert len(report.added) == 2


async def test_a_file_that_turns_bad_keeps_its_last_good_copy(library, folder, stored):
    await library.add([folder])
    before = stored()
    (folder / "hr" / "leave.pdf").write_bytes(b"%PDF-1.4 half saved")
    assert (await library.sync()).summary() == "1 unchanged, 1 failed."
    assert stored() == before


async def test_hidden_files_and_links_out_of_the_folder_stay_out(library, folder, stored, tmp_path):
    for name in (".secrets.txt", "~$refunds.docx", "id_rsa", "logo.svg", "../private.txt"):
        (folder / name).write_text("hunter2")
    (folder / "link.txt").symlink_to(tmp_path / "private.txt")
    report = await library.add([folder])
    assert report.summary() == "2 added, 1 failed, 2 ignored (not documents)."
    assert "hunter2" not in str(stored())


async def test_files_of_one_name_are_told_apart(library, tmp_path, stored):
    for team in ("sales", "support"):
        (tmp_path / team).mkdir()
        (tmp_path / team / "faq.md").write_text(f"Ask {team}.")
        await library.add([tmp_path / team / "faq.md"])
    assert stored() == {"faq.md": "Ask sales.", "support/faq.md": "Ask support."}


async def test_a_name_that_is_not_utf8_is_stored(library, folder, stored):
    (folder / os.fsdecode(b"caf\xe9.txt")).write_text("Coffee is free.")
    await library.add([folder])
    assert stored()["caf\\xe9.txt"] == "Coffee is free."
    assert (await library.sync()).summary() == "3 unchanged."


async def test_sync_removes_deleted_files_and_takes_new_ones(library, folder, stored):
    await library.add([folder])
    (folder / "refunds.md").rename(folder / "returns.md")
    await library.sync()
    assert set(stored()) == {"hr/leave.pdf", "returns.md"}


@pytest.mark.parametrize("mount_point_remains", [True, False])
async def test_an_unmounted_folder_keeps_its_documents(library, folder, mount_point_remains):
    await library.add([folder])
    shutil.rmtree(folder)
    if mount_point_remains:
        folder.mkdir()
    assert (await library.sync()).summary() == "1 failed."
    assert len(await library.documents()) == 2


async def test_a_set_is_kept_until_another_is_named(library, folder):
    async def sets():
        return {one.collection for one in await library.documents()}

    await library.add([folder], collection="hr")
    await library.add([folder])
    assert await sets() == {"hr"}
    await library.add([folder], collection="policies")
    assert await sets() == {"policies"}
    with pytest.raises(CorvidError, match="one word"):
        await library.add([folder], collection="a, b")


async def test_removal_erases_what_was_derived_and_survives_a_sync(library, folder, services):
    await library.add([folder])
    await library.add_bytes("summary.txt", b"In short, 25 days.")
    leave, _, summary = await library.documents()
    services.db.run(derivations.link, summary.ref, [leave.ref])
    await library.remove_named("leave.pdf")
    await library.sync()
    assert [one.source for one in await library.documents()] == ["refunds.md"]
    assert services.db.run(documents.chunks_of, leave.id) == []


async def test_an_id_is_never_reused(library):
    await library.add_bytes("a.txt", b"First.")
    [first] = await library.remove_named("a.txt")
    await library.add_bytes("a.txt", b"First.")
    assert (await library.documents())[0].id > first.id


async def test_an_upload_replaces_only_its_own_audiences_file(library):
    assert await library.add_bytes("a.txt", b"One.", audience="dm:slack:U1") == "added"
    assert await library.add_bytes("a.txt", b"Two.", audience="dm:slack:U2") == "added"
    assert await library.add_bytes("a.txt", b"Three.", audience="dm:slack:U1") == "replaced"


async def test_a_wrong_or_ambiguous_name_removes_nothing(library, folder):
    (folder / "it").mkdir()
    (folder / "it" / "leave.pdf").write_bytes(pdf("Hand in your laptop."))
    await library.add([folder])
    with pytest.raises(CorvidError, match="2 documents have that name"):
        await library.remove_named("refunds.md", "leave.pdf")
    with pytest.raises(CorvidError, match="No document is called typo"):
        await library.remove_named(str(folder), "typo")
    assert len(await library.documents()) == 3


async def test_an_upload_goes_with_the_message_that_brought_its_last_version(library, services):
    await library.add_bytes("a.txt", b"Draft.", made_from=["message:slack:C1:1"])
    await library.add_bytes("a.txt", b"Final.", made_from=["message:slack:C1:2"])
    await services.erasure.erase(["message:slack:C1:1"])
    assert len(await library.documents()) == 1
    await services.erasure.erase(["message:slack:C1:2"])
    assert await library.documents() == []


async def test_an_upload_whose_message_was_deleted_meanwhile_is_not_stored(library, services):
    await services.erasure.erase(["message:slack:C1:1"])
    with pytest.raises(CorvidError, match="deleted"):
        await library.add_bytes("a.txt", b"Oops.", made_from=["message:slack:C1:1"])
    assert await library.documents() == []
