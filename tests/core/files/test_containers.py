"""Emails and archives, which hold other files."""

from email.message import EmailMessage

import pytest

from core.files import UnreadableFile, as_text, read_file, registry
from tests.sample_files import pdf, word, zipped


def email(**attachments):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.org", "b@example.org", "Büro"
    message.set_content("See the form.")
    message.add_alternative('<p>See <a href="https://example.org/f">the form</a>.</p>', "html")
    for name, data in attachments.items():
        message.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return message.as_bytes()


def test_an_email_is_read_with_its_attachments_and_names_those_that_fail():
    reading = read_file("a.eml", email(terms_pdf=pdf("", "Pay in May."), cut_docx=word("x")[:99]))
    _, body, terms = reading.passages
    assert body.text == "See the form (https://example.org/f)."
    assert (terms.heading, terms.text) == ("terms.pdf, page 2", "Pay in May.")
    assert reading.warning("a.eml") == (
        "Not read in a.eml: cut.docx (it is damaged, or not what its name says)."
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_an_email_that_an_editor_saved_reads_the_same(encoding):
    assert read_file("a.eml", email().decode().encode(encoding)) == read_file("a.eml", email())


def test_an_archive_is_read_under_its_members_names():
    members = {
        "wiki/Leave.md": "# Days\n25 a year.",
        "wiki/more.zip": zipped({"pay.csv": "Role,Rate\nChef,40"}),
        "wiki/locked.pdf": pdf("Secret", encrypted=True),
        "wiki/id_rsa": "hunter2",
        "__MACOSX/wiki/._Leave.md": "clutter",
    }
    reading = read_file("export.zip", zipped(members))
    assert as_text(reading.passages) == (
        "## wiki/Leave.md › Days\n\n25 a year.\n\n"
        "## wiki/more.zip › pay.csv\n\n| Role | Rate |\n| Chef | 40 |"
    )
    assert [part.partition(" (")[0] for part in reading.unread] == [
        "wiki/locked.pdf",
        "wiki/id_rsa",
    ]


def test_nesting_past_the_limit_is_named():
    data = zipped({"deep.txt": "Deep."})
    for _ in range(registry.MAX_DEPTH):
        data = zipped({"inner.zip": data, "note.txt": "Shallow."})
    reading = read_file("a.zip", data)
    assert "Deep." not in as_text(reading.passages)
    assert "more than 3 levels deep" in reading.warning("a.zip")


def test_a_slack_export_is_no_document_since_it_holds_direct_messages():
    export = zipped({"channels.json": "[]", "users.json": "[]", "D1/pay.txt": "Private."})
    with pytest.raises(UnreadableFile, match="Slack export"):
        read_file("export.zip", export)


def test_a_reading_is_outdated_when_the_reader_of_any_part_has_changed():
    reader = read_file("a.zip", zipped({"a.pdf": pdf("Hi")})).reader
    assert registry.is_current(reader)
    assert not registry.is_current(reader.replace("pdf ", "pdf 0."))
