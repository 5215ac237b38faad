import contextlib
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import CorvidError
from core.knowledge.chunking import CHUNK_CHARACTERS, split
from core.knowledge.reader import MAX_FILE_BYTES, Passage, as_text, read_file
from tests.sample_files import pdf, word


def zipped(name, content):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, content)
    return saved.getvalue()


def test_pdf_keeps_page_numbers_past_blank_and_picture_pages():
    text = "Refunds take thirty days from the date of purchase."
    passages = read_file("a.pdf", pdf("Café", "", None, text))
    assert passages == [Passage("Café", page=1), Passage(text, page=4)]
    assert as_text(passages) == f"[page 1]\n\nCafé\n\n[page 4]\n\n{text}"


def test_pdf_lines_are_joined_within_a_sentence_and_dot_leaders_go():
    sentence = "Refunds are paid " + "after a wait " * 20 + "of 30 days."
    assert read_file("a.pdf", pdf(sentence, "Refunds . . . . . . . . 3")) == [
        Passage(sentence, page=1),
        Passage("Refunds … 3", page=2),
    ]


def test_pdfs_are_read_from_many_threads_at_once():
    def read(number):
        return {one.text for one in read_file("a.pdf", pdf(*[f"Book {number}"] * 20))}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, range(16))) == [{f"Book {n}"} for n in range(16)]


def test_docx_keeps_headings_and_tables_in_order():
    data = word("# Pay", "## Rates", "Before.", [["Role", "Rate"], ["Chef", "40"]], "After.")
    assert read_file("a.docx", data) == [
        Passage("Before.\n\n| Role | Rate |\n| Chef | 40 |\n\nAfter.", heading="Pay › Rates")
    ]


def test_docx_reads_tracked_changes_as_accepted():
    body = (
        '<document xmlns="urn:w"><body><sdt><sdtContent><p><r><t>Within </t></r>'
        "<del><r><delText>14</delText></r></del><ins><r><t>30</t></r></ins>"
        "<hyperlink><r><t> days</t></r></hyperlink></p></sdtContent></sdt></body></document>"
    )
    assert read_file("a.docx", zipped("word/document.xml", body)) == [Passage("Within 30 days")]


def test_markdown_headings_are_parsed_not_matched():
    text = "---\nowner: Ops\n---\n# Set *up*\n```sh\n# a comment\n```\n\nLinux\n---\nRun it.\n# End"
    assert read_file("a.md", text.encode()) == [
        Passage("owner: Ops"),
        Passage("```sh\n# a comment\n```", heading="Set up"),
        Passage("Run it.", heading="Set up › Linux"),
        Passage("End"),
    ]


def test_html_loses_its_menus_and_scripts_but_not_its_tables_or_code():
    page = """<meta charset="koi8-r"><title>Site</title><nav>Home</nav><script>x()</script>
        <h1>Да<a class="headerlink">#</a></h1><ul>
        <li> <p>One <b>bold</b>
        word</p></li><li></li></ul><pre>if x:\n  y()</pre>
        <table><tr><th>A</th><td><p>b</p><p>c</p></td></tr></table><footer>Legal</footer>"""
    assert read_file("a.html", page.encode("koi8-r")) == [
        Passage("- One bold word\n\n```\nif x:\n  y()\n```\n\n| A | b c |", heading="Да")
    ]


def test_code_keeps_its_indentation():
    assert read_file("a.py", b"# Note\r\nif x:\r\n\ty()\r\n") == [Passage("# Note\nif x:\n\ty()")]


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
def test_what_an_editor_adds_unseen_is_dropped(name):
    saved = "\x1b[32mRe\u00adfunds\x1b[0m take\u00a030\u200b days. \r\n"
    assert read_file(name, saved.encode()) == [Passage("Refunds take 30 days.")]


def test_content_outranks_a_wrong_name():
    assert read_file("download.docx", pdf("Hello")) == [Passage("Hello", page=1)]
    assert read_file("notes.txt", word("Hello")) == [Passage("Hello")]


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("scan.pdf", lambda: pdf(None, None), "scanned"),
        ("locked.pdf", lambda: pdf("Secret", encrypted=True), "encrypted"),
        ("cut.pdf", lambda: pdf("Hello")[:90], "damaged"),
        ("fake.pdf", lambda: b"hello", "damaged"),
        ("cut.docx", lambda: word("Hello")[:900], "damaged"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16"), "encrypted"),
        ("old.doc", lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "unsupported"),
        ("bomb.docx", lambda: zipped("word/document.xml", bytes(51_000_000)), "zip bomb"),
        ("sheet.xlsx", lambda: zipped("xl/workbook.xml", "<a/>"), "unsupported"),
        ("huge.txt", lambda: bytes(MAX_FILE_BYTES + 1), "too large"),
        ("program", lambda: bytes(range(256)), "unsupported"),
        ("blank.md", lambda: b" \n", "empty"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(name, make, cause):
    with pytest.raises(CorvidError, match=f"{name}: .*{cause}"):
        read_file(name, make())


SAMPLES = {"a.pdf": pdf("Hi"), "a.docx": zipped("word/document.xml", "<d><p><t>Hi</t></p></d>")}
SAMPLES |= {"a.html": b"<html><main><h1>Hi</h1><table><tr><td>a", "a.md": b"---\na: b\n---\n# Hi"}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(sorted(SAMPLES)), st.floats(0, 1), st.binary(min_size=1, max_size=6))
def test_damage_anywhere_gives_text_or_a_clear_error(name, where, noise):
    data = SAMPLES[name]
    at = int(where * len(data))
    with contextlib.suppress(CorvidError):
        passages = read_file(name, data[:at] + noise + data[at + len(noise) :])
        assert all("\x00" not in passage.text for passage in passages)


def test_chunks_overlap_keep_their_page_and_lose_nothing():
    sentences = [f"Rule number {number} applies to everyone." for number in range(100)]
    chunks = split([Passage(" ".join(sentences), page=7)])
    assert all(len(chunk.text) <= CHUNK_CHARACTERS and chunk.page == 7 for chunk in chunks)
    assert all(any(sentence in chunk.text for chunk in chunks) for sentence in sentences)
    assert chunks[1].text[:30] in chunks[0].text


def test_every_chunk_of_a_long_table_names_its_columns():
    rows = "\n".join(f"| City {number} | {number} |" for number in range(200))
    chunks = split([Passage(f"Rates:\n\n| City | Daily rate |\n{rows}")])
    assert len(chunks) > 3
    assert all("| City | Daily rate |" in chunk.text for chunk in chunks if "|" in chunk.text)
