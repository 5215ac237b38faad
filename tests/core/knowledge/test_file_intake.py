"""Scans, parts that can't be read, and files that an older version read."""

import pytest
from sqlmodel import select, update

from core.knowledge.library import Library
from core.store.documents import Chunk, Document
from core.store.scans import Scan
from core.types.messages import Attachment
from tests.sample_files import pdf, picture, zipped
from tests.waiting import until

MESSAGE_ID = "7"
LONG_SCAN = picture("", "", "", "The deposit is 2,400 euros.", kind="PDF")


def waiting_scans(services):
    return services.db.run(lambda session: session.exec(select(Scan.id)).all())


async def remarks_of(library):
    listed = await library.documents()
    remarks = await library.remarks(listed)
    return {one.source: remarks[one.id] for one in listed}


async def test_a_part_that_is_left_out_is_named_when_adding_and_listing(library, tmp_path):
    path = tmp_path / "wiki.zip"
    path.write_bytes(zipped({"a.md": "Hello.", "b.pdf": pdf("Secret", encrypted=True)}))
    (note,) = (await library.add([path])).notes
    assert note.startswith("Not read in wiki.zip: b.pdf (it is encrypted")
    assert (await remarks_of(library))["wiki.zip"].startswith("not read: b.pdf")


async def test_after_an_upgrade_files_at_hand_are_read_again(library, services, stored, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    alone = [tmp_path / f"{name}.txt" for name in ("same", "changed", "gone")]
    for path in (folder / "synced.txt", *alone):
        path.write_text("The fee is $40.")
    await library.add([folder, *alone])
    await library.add_bytes("upload.txt", b"The fee is $40.")
    services.db.run(lambda session: session.exec(update(Document).values(reader="first release")))
    services.db.run(lambda session: session.exec(update(Chunk).values(text="$402")))
    alone[1].write_text("Never meant for the team.")
    alone[2].unlink()

    assert (await library.sync()).replaced == ["synced.txt", "same.txt"]
    marked = {name for name, remark in (await remarks_of(library)).items() if "older" in remark}
    assert marked == {"changed.txt", "gone.txt", "upload.txt"}
    assert marked == {name for name, text in stored().items() if text != "The fee is $40."}
    assert await library.add_bytes("upload.txt", b"The fee is $40.") == "replaced"
    assert (await library.sync()).summary() == "1 unchanged."


@pytest.mark.slow
async def test_a_folders_pictures_are_read_and_those_without_text_ignored(
    library, stored, tmp_path
):
    (folder := tmp_path / "folder").mkdir()
    (folder / "sign.png").write_bytes(picture("Closed on Mondays."))
    (folder / "sky.png").write_bytes(picture("", paper="blue"))
    labels = []
    report = await library.add([folder], progress=lambda label, *_: labels.append(label))
    assert report.summary() == "1 added, 1 ignored (not documents)."
    assert stored() == {"sign.png": "Closed on Mondays."}
    assert "sign.png: OCR, page 1 of 1" in labels


@pytest.mark.slow
async def test_a_long_scan_is_read_in_the_background_and_its_sender_told(chat):
    chat.files["url"] = LONG_SCAN
    attached = [Attachment(name="lease.pdf", url="url")]
    reply = await chat.command("ana", "docs", "add", attachments=attached, id=MESSAGE_ID)
    assert reply.text.startswith("Added lease.pdf. OCR has read")
    (told,) = await until(lambda: [one for one in chat.posts if "I have read" in one.text], 150)
    assert "pages 1-3" in told.text and told.address.private
    assert "2,400" in (await chat.command("ana", "docs", "search deposit")).text
    assert waiting_scans(chat.services) == []
    await chat.services.erasure.erase([f"message:slack:Dana:{MESSAGE_ID}"])
    assert await Library(chat.services).documents() == []


async def test_a_waiting_scan_goes_when_its_document_is_replaced_or_removed(library, services):
    await library.add_bytes("lease.pdf", LONG_SCAN)
    assert await remarks_of(library) == {"lease.pdf": "OCR has read 0 of 4 scanned pages"}
    await library.add_bytes("lease.pdf", pdf("Typed up."))
    assert waiting_scans(services) == []
    await library.add_bytes("lease.pdf", LONG_SCAN)
    assert len(waiting_scans(services)) == 1
    await library.remove_named("lease.pdf")
    assert waiting_scans(services) == []
