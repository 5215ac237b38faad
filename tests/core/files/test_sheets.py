import io
import re
import zipfile

from core.files import as_text, read_file
from tests.core.files.test_samples import FOLDER
from tests.sample_files import passages_of, zipped


def budget_with_rows(count):
    """The sample workbook, with more rows in the styles of its first supplier's."""
    book = zipfile.ZipFile(io.BytesIO((FOLDER / "budget.xlsx").read_bytes()))
    parts = {name: book.read(name) for name in book.namelist()}
    sheet = parts["xl/worksheets/sheet2.xml"].decode()
    model = sheet[sheet.index('<row r="4"') : sheet.index('<row r="5"')]
    rows = "".join(re.sub(r'(r="[A-Z]?)4"', rf'\g<1>{n}"', model) for n in range(6, 6 + count))
    parts["xl/worksheets/sheet2.xml"] = sheet.replace("</sheetData>", f"{rows}</sheetData>")
    return zipped(parts)


def test_a_large_workbook_reads_like_a_small_one():
    reading = read_file("budget.xlsx", budget_with_rows(25_000))
    assert reading.unread == []
    assert as_text(reading.passages).count("| Tarn Ropes | 2027-03-14 | 15% | 12 | 372 |") == 25_001


def test_a_table_too_long_to_search_gives_its_opening_and_keeps_every_cell():
    data = b"Ticket,Note\n" + b"".join(b"%d,%b\n" % (n, b"word " * 200) for n in range(11_000))
    reading = read_file("tickets.csv", data)
    assert reading.passages[0].text.startswith("| Ticket | Note |\n| 0 | word")
    assert reading.unread == ["rows after 496 (too many to search as text)"]
    assert read_file("tickets.csv", data, tables=True).tables[0].row_count == 11_000


def test_a_header_of_two_rows_becomes_one():
    (table,) = passages_of("a.csv", b",Spring,,Autumn,\nTeam,Plan,Spent,Plan,Spent\nOps,1,2,3,4")
    assert table.text == (
        "| Team | Spring Plan | Spring Spent | Autumn Plan | Autumn Spent |\n"
        "| Ops | 1 | 2 | 3 | 4 |"
    )
