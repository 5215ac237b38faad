import contextlib
import io
from concurrent.futures import ThreadPoolExecutor

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.base.errors import CorvidError
from core.files import MAX_FILE_BYTES, Passage, as_text
from core.files.chunking import CHUNK_CHARACTERS, split
from tests.sample_files import passages_of, pdf, word, zipped


def test_pdf_keeps_page_numbers_past_blank_and_picture_pages():
    text = "Refunds take thirty days from the date of purchase."
    passages = passages_of("a.pdf", pdf("Café", "", None, text))
    assert passages == [Passage("Café", page=1), Passage(text, page=4)]
    assert as_text(passages) == f"[page 1]\n\nCafé\n\n[page 4]\n\n{text}"


def test_pdf_lines_are_joined_within_a_sentence_and_dot_leaders_go():
    sentence = "Refunds are paid " + "after a wait " * 20 + "of 30 days."
    assert passages_of("a.pdf", pdf(sentence, "Refunds . . . . . . . . 3")) == [
        Passage(sentence, page=1),
        Passage("Refunds … 3", page=2),
    ]


def test_pdfs_are_read_from_many_threads_at_once():
    def read(number):
        return {one.text for one in passages_of("a.pdf", pdf(*[f"Book {number}"] * 20))}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, range(16))) == [{f"Book {n}"} for n in range(16)]


def test_docx_keeps_headings_and_tables_in_order():
    data = word("# Pay", "## Rates", "Before.", [["Role", "Rate"], ["Chef", "40"]], "After.")
    assert passages_of("a.docx", data) == [
        Passage("Before.\n\n| Role | Rate |\n| Chef | 40 |\n\nAfter.", heading="Pay › Rates")
    ]


def test_docx_reads_tracked_changes_as_accepted():
    body = (
        '<document xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
        "<body><sdt><sdtContent><p><r><t>Within </t></r>"
        "<del><r><delText>14</delText></r></del><ins><r><t>30</t></r></ins>"
        "<hyperlink><r><t> days</t></r></hyperlink></p></sdtContent></sdt></body></document>"
    )
    assert passages_of("a.docx", zipped({"word/document.xml": body})) == [Passage("Within 30 days")]


def test_markdown_headings_are_parsed_not_matched():
    text = "---\nowner: Ops\n---\n# Set *up*\n```sh\n# a comment\n```\n\nLinux\n---\nRun it.\n# End"
    assert passages_of("a.md", text.encode()) == [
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
    assert passages_of("a.html", page.encode("koi8-r")) == [
        Passage("- One bold word\n\n```\nif x:\n  y()\n```\n\n| A | b c |", heading="Да")
    ]


@pytest.mark.parametrize(
    "page",
    [
        "<html><body><p>One</p></body></html><p>Two</p>",
        "<main>One</main><p>Cookies</p><main><div role='main'>Two</div></main>",
        "<!doctype html><title></title><article><p>One<p>Two</article>",
        "<p>One</p>" + "<font>" * 1500 + "<p>Two",
        "<table><td>One</td><tr><td>Two</table>",
    ],
    ids=["past the end tag", "two mains", "head left open", "tags never closed", "no row"],
)
def test_untidy_html_is_read_to_its_end(page):
    assert passages_of("a.html", page.encode()) == [Passage("One\n\nTwo")]


@pytest.mark.parametrize(
    "code", ["<span>a<br></span><span>b<br></span>", "<div>a</div><div>b</div>", "<div>a</div>\nb"]
)
def test_highlighted_code_keeps_its_lines(code):
    assert passages_of("a.html", f"<pre>{code}</pre>".encode()) == [Passage("```\na\nb\n```")]


def test_merged_cells_stay_in_their_columns_and_styles_keep_their_meaning():
    page = """<table><tr><td rowspan=2>EU<td>Ghent<td rowspan=2>40<tr><td>Porto
        <tr><td colspan=2>All<td>80</table>
        <p>$40<sup>2</sup> by the 1<sup>st</sup>, in <s>14</s>30 days"""
    document = docx.Document()
    cell = document.add_table(3, 3).cell
    cell(0, 0).merge(cell(1, 0)).text, cell(0, 2).merge(cell(1, 2)).text = "EU", "40"
    cell(0, 1).text, cell(1, 1).text = "Ghent", "Porto"
    cell(2, 0).merge(cell(2, 1)).text, cell(2, 2).text = "All", "80"
    run = document.add_paragraph("$40").add_run
    run("2").font.superscript = True
    run(" by the 1st, in ").font.strike = False
    run("14").font.strike = True
    run("a hidden note").font.hidden = True
    run("30 days")
    document.save(saved := io.BytesIO())
    table = "| EU | Ghent | 40 |\n| EU | Porto | 40 |\n| All |  | 80 |"
    wanted = [Passage(f"{table}\n\n$40^2 by the 1st, in ~~14~~30 days")]
    assert passages_of("a.html", page.encode()) == passages_of("a.docx", saved.getvalue()) == wanted


def test_code_keeps_its_line_numbers():
    (passage,) = passages_of("main.py", b"\n\nimport os\n")
    assert passage.text.split("\n")[2] == "import os"


def test_a_picture_inside_markdown_is_no_text():
    saved = b"![Chart](data:image/png;base64," + b"QUJD" * 3_000_000 + b") Sales rose."
    assert passages_of("a.md", saved) == [Passage("![Chart](data:image/png…) Sales rose.")]


@pytest.mark.parametrize(
    "saved",
    [
        'City,Rate\r\nZürich,"40,5"\r\n,\r\n',
        "sep=;\nCity;Rate\n\nZürich;40,5",
        '"City", "Rate"\n"Zürich", "40,5"',
        "City\tRate\nZürich\t40,5",
    ],
)
def test_a_spreadsheet_reads_the_same_however_it_was_saved(saved):
    assert passages_of("a.csv", saved.encode()) == [Passage("| City | Rate |\n| Zürich | 40,5 |")]


@pytest.mark.parametrize("saved", ['a,b\n1,2\n"3,4\n5,6', "Name\nAna\nBo\nLee, Jr.\nKim, Sr."])
def test_a_csv_file_that_is_no_table_stays_as_typed(saved):
    assert passages_of("a.csv", saved.encode()) == [Passage(saved)]


def test_code_keeps_its_indentation():
    assert passages_of("a.py", b"# Note\r\nif x:\r\n\ty()\r\n") == [Passage("# Note\nif x:\n\ty()")]


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
def test_what_an_editor_adds_unseen_is_dropped(name):
    saved = "\x1b[32mRe\u00adfunds\x1b[0m take\u00a030\u200b days. \r\n"
    assert passages_of(name, saved.encode()) == [Passage("Refunds take 30 days.")]


def test_content_outranks_a_wrong_name():
    assert passages_of("download.docx", pdf("Hello")) == [Passage("Hello", page=1)]
    assert passages_of("notes.txt", word("Hello")) == [Passage("Hello")]


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("scan.pdf", lambda: pdf(None, None), "pages 1-2 .a picture with no legible text"),
        ("locked.pdf", lambda: pdf("Secret", encrypted=True), "encrypted"),
        ("cut.pdf", lambda: pdf("Hello")[:90], "damaged"),
        ("fake.pdf", lambda: b"hello", "damaged"),
        ("cut.docx", lambda: word("Hello")[:900], "damaged"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16"), "encrypted"),
        ("old.doc", lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "unsupported"),
        ("bomb.docx", lambda: zipped({"word/document.xml": bytes(201_000_000)}), "too large"),
        ("sheet.xlsx", lambda: zipped({"xl/workbook.xml": "<a/>"}), "damaged"),
        ("huge.txt", lambda: bytes(MAX_FILE_BYTES + 1), "too large"),
        ("program", lambda: bytes(range(256)), "unsupported"),
        ("deep.html", lambda: b"<div>a" * 3000, "nested too deeply"),
        ("a.html", lambda: b"<table><tr><td rowspan=999>" + b"a" * 10**5 + b"<tr>" * 999, "large"),
        ("blank.md", lambda: b" \n", "empty"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(name, make, cause):
    with pytest.raises(CorvidError, match=f"{name}: .*{cause}"):
        passages_of(name, make())


SAMPLES = {"a.pdf": pdf("Hi"), "a.docx": zipped({"word/document.xml": "<d><p><t>Hi</t></p></d>"})}
SAMPLES["a.csv"] = b'Rates,\nCity,Rate\n"Ghent",40\nPorto,30'
SAMPLES |= {"a.html": b"<html><main><h1>Hi</h1><table><tr><td>a", "a.md": b"---\na: b\n---\n# Hi"}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(sorted(SAMPLES)), st.floats(0, 1), st.binary(min_size=1, max_size=6))
def test_damage_anywhere_gives_text_or_a_clear_error(name, where, noise):
    data = SAMPLES[name]
    at = int(where * len(data))
    with contextlib.suppress(CorvidError):
        passages = passages_of(name, data[:at] + noise + data[at + len(noise) :])
        assert all("\x00" not in passage.text for passage in passages)


def test_chunks_overlap_keep_their_page_and_lose_nothing():
    sentences = [f"Rule number {number} applies to everyone." for number in range(100)]
    chunks = split([Passage(" ".join(sentences), page=7)])
    assert all(len(chunk.text) <= CHUNK_CHARACTERS and chunk.page == 7 for chunk in chunks)
    assert all(any(sentence in chunk.text for chunk in chunks) for sentence in sentences)
    assert chunks[1].text[:30] in chunks[0].text


def test_a_huge_line_loses_nothing():
    chunks = split([Passage("a" * 120_000 + " word" * 20_000 + " end")])
    assert sum(chunk.text.count("a") for chunk in chunks) >= 120_000
    assert {one for chunk in chunks for one in chunk.text.strip("a").split()} == {"word", "end"}


@pytest.mark.parametrize(
    ("name", "above", "row"),
    [
        ("a.md", "| Other | Table |\n\nRates:\n\n", "| {} | {} |\n"),
        ("a.csv", "Rates:,\n,\n", "{},{}\n"),
    ],
)
def test_every_chunk_of_a_long_table_names_its_columns(name, above, row):
    rows = [("City", "Daily rate"), *((f"City {number}", number) for number in range(200))]
    chunks = split(passages_of(name, (above + "".join(row.format(*one) for one in rows)).encode()))
    assert len(chunks) > 3 and "Rates:" in chunks[0].text
    assert all("| City | Daily rate |" in chunk.text for chunk in chunks if "City" in chunk.text)


def test_docx_keeps_its_page_header_and_comments_apart_from_its_text():
    document = docx.Document()
    run = document.add_paragraph().add_run("Notice is 30 days.")
    document.add_comment(run, "Make it 60?", author="Ines")
    document.sections[0].header.paragraphs[0].text = "Policy HR-7\tDraft"
    document.sections[0].footer.paragraphs[0].text = "Page 1 of 3"
    document.save(saved := io.BytesIO())
    assert passages_of("a.docx", saved.getvalue()) == [
        Passage("Notice is 30 days."),
        Passage("Policy HR-7 Draft", heading="Page header and footer"),
        Passage("Comment by Ines: Make it 60?", heading="Comments"),
    ]


def test_docx_keeps_what_word_writes_as_tags_and_not_as_text():
    runs = (
        "<r><t>10</t><noBreakHyphen/><t>20</t></r>"
        '<r><rPr><rFonts w:ascii="Symbol"/></rPr><t>\uf0b3</t></r><r><t>5</t></r>'
        "<r><rPr><dstrike/></rPr><t>6</t></r>"
        '<r><fldChar w:fldCharType="begin"><ffData><checkBox><default w:val="0"/><checked/>'
        '</checkBox></ffData></fldChar></r><r><fldChar w:fldCharType="end"/></r><r><t>Yes</t></r>'
    )
    names = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = f'<document xmlns="{names}" xmlns:w="{names}"><body><p>{runs}</p></body></document>'
    assert passages_of("a.docx", zipped({"word/document.xml": body})) == [
        Passage("10-20≥5~~6~~☑Yes")
    ]
