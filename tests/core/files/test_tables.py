import csv
import io
import random
from datetime import date

import pytest

from core.files import read_file
from tests.sample_files import zipped
from tests.sample_sheets import columns_of, tables_in, workbook


def one_column(cells, separator=","):
    rows = [("name", "x"), *((f"row {number}", cell) for number, cell in enumerate(cells))]
    csv.writer(out := io.StringIO(), delimiter=separator).writerows(rows)
    (table,) = tables_in(out.getvalue())
    return table


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "-2", "", "n/a"], "BIGINT", [1, -2, None, None]),
        (["1,234.50", "12", ".5"], "DECIMAL", [1234.5, 12, 0.5]),
        (["1.234,50", "1.000", "0,5"], "DECIMAL", [1234.5, 1000, 0.5]),
        (["1\u202f234,5 €", "−3,25\u00a0€", "12,- €"], "DECIMAL", [1234.5, -3.25, 12]),
        (["$1,200.00", "($30.10)", "-$4", "$ -"], "DECIMAL", [1200, -30.1, -4, None]),
        (["CHF 1’200.50", "CHF 3.-", "CHF 40-"], "DECIMAL", [1200.5, 3, -40]),
        (["Rs. 1,23,456", "Rs. 50"], "BIGINT", [123456, 50]),
        (["$.50", "-.25"], "DECIMAL", [0.5, -0.25]),
        (["１，２３４．５", "2"], "DECIMAL", [1234.5, 2]),
        (["15%", "7.5 %", "-100%"], "DECIMAL", [0.15, 0.075, -1]),
        (["1.5E+3", "2e-9"], "DOUBLE", [1500, 2e-9]),
        (["01234", "98765"], "VARCHAR", ["01234", "98765"]),
        (["+4915112345678", "+14155550100"], "VARCHAR", ["+4915112345678", "+14155550100"]),
        (["1234567890123456789", "2"], "VARCHAR", ["1234567890123456789", "2"]),
        (["1.2.3", "10.0.0.1"], "VARCHAR", ["1.2.3", "10.0.0.1"]),
        (["NA", "EU"], "VARCHAR", ["NA", "EU"]),
        (["TRUE", "false"], "BOOLEAN", [True, False]),
        (["31/01/2026", "01/02/2026"], "DATE", ["2026-01-31", "2026-02-01"]),
        (["1/31/26", "1/2/26"], "DATE", ["2026-01-31", "2026-01-02"]),
        (["01.02.2026", "2026/3/4"], "DATE", ["2026-02-01", "2026-03-04"]),
        (["5-Mar-26", "Monday, March 2nd, 2026"], "DATE", ["2026-03-05", "2026-03-02"]),
        (["5. März 2026", "2026年3月2日"], "DATE", ["2026-03-05", "2026-03-02"]),
        (["1/31/2026 12:05 AM"], "TIMESTAMP", ["2026-01-31 00:05:00"]),
        (["2026-01-31T00:30:00+02:00"], "TIMESTAMP", ["2026-01-30 22:30:00"]),
    ],
)
def test_cells_get_their_type(cells, kind, values):
    table = one_column(cells)
    assert (table.columns, table.doubts) == (f"name VARCHAR, x {kind}", {})
    assert columns_of(table)["x"] == values


@pytest.mark.parametrize(
    ("cells", "separator", "first", "said"),
    [
        (["01/02/2026", "03/04/2026"], ",", "2026-01-02", "could mean 1 February 2026"),
        (["01/02/2026", "03/04/2026"], ";", "2026-02-01", "could mean 2 January 2026"),
        (["1.234", "5.678"], ";", 1234, "could mean 1.234"),
        (["1,234", "5"], ",", 1234, "could mean 1.234"),
        (["1", "#DIV/0!"], ",", 1, "a formula's error"),
        (["$5", "€6"], ",", 5, "units are mixed ($, €)"),
        (["1", "2", "3", "ask Bo"], ",", 1, "“ask Bo”"),
    ],
)
def test_what_is_ambiguous_is_said_and_kept_as_written(cells, separator, first, said):
    table = one_column(cells, separator)
    assert said in table.doubts["x"]
    assert (columns_of(table)["x"][0], columns_of(table)["x as written"]) == (first, cells)


def test_another_column_settles_a_doubt():
    (table,) = tables_in("a;b;c;d\n1.234;0,5;01/02/2026;30/01/2026\n2.000;1;03/02/2026;30/01/2026")
    assert (columns_of(table)["a"], columns_of(table)["c"][0]) == ([1234, 2000], "2026-02-01")
    assert not table.doubts


ROWS = "Ana,North,10\nBo,North,20\nCy,South,30\n"


@pytest.mark.parametrize(
    "text",
    [
        f"Sales in March\n\nrep,region,units\n{ROWS}",
        f"Report:,Sales\nYear:,2026\n\nrep,region,units\n{ROWS}",
        f"Sales,,\n,,\nrep,region,units\n{ROWS},,\nTotal,,60\n,,\nSource: the ledger,,\n",
        f"rep,region,units\n,,(boxes)\n{ROWS}",
        f"```csv\nrep,region,units\n{ROWS}```\n",
        f"rep,region,units\n{ROWS},,60\n",
        f"rep,region,units\nTotal,,60\n{ROWS}",
        f"rep,region,units\n{ROWS},Gesamt:,60\nAverage,,20\n",
        "rep,region,units\n\nAna,North,10\n\nBo,North,20\n\nrep,region,units\nCy,South,30\n",
        "rep,region,units\nAna,North,10\nBo,North,20\n,North Total,30\nCy,South,30\n"
        ",South Total,30\nGrand Total,,60\n",
        ",rep,region,units,\n,Ana,North,10,\n,Bo,North,20,\n,Cy,South,30,\n",
    ],
)
def test_what_surrounds_the_rows_is_left_out(text):
    (table,) = tables_in(text)
    expected = {"rep": ["Ana", "Bo", "Cy"], "region": ["North", "North", "South"]}
    assert (columns_of(table), table.doubts) == (expected | {"units": [10, 20, 30]}, {})


def test_dates_that_lost_their_format_are_read_and_said():
    (table,) = tables_in("who,Due date\nAna,46037\nBo,46056\n")
    assert columns_of(table)["Due date"] == ["2026-01-15", "2026-02-03"]
    assert "46037" in table.doubts["Due date"]


def test_a_firm_called_total_stays():
    (table,) = tables_in("firm,sales\nShell,5\nTotal,7\nBP,4\nEni,2\nTotal Energies,9\n")
    assert table.row_count == 5
    assert tables_in("firm,sales\nShell,9\nBP,4\nTotal,7\n")[0].row_count == 3


def test_one_column_with_decimal_commas_is_not_two():
    assert columns_of(tables_in("amount\n1,5\n2,25\n3\n")[0]) == {"amount": [1.5, 2.25, 3]}


def test_a_total_that_does_not_add_up_is_said():
    (table,) = tables_in(f"rep,region,units\n{ROWS}Total,,75\n")
    assert table.row_count == 3
    assert "not the sum" in table.doubts[""]


def test_a_missing_header_costs_no_row():
    (table,) = tables_in(ROWS)
    assert columns_of(table)["column_3"] == [10, 20, 30]
    assert "no header" in table.doubts[""]


def test_years_and_repeated_names_can_be_headers():
    (table,) = tables_in("Group,2025,2026,Note,note\nNorth,1,2,a,b\nSouth,3,4,c,d\n")
    assert table.columns.startswith('"Group" VARCHAR, "2025" BIGINT, "2026" BIGINT, Note VARCHAR')
    assert table.columns.endswith("note_2 VARCHAR")


def test_section_headings_become_a_column():
    (table,) = tables_in("item,q,cost\nFood,,\nTea,1,2\nJam,1,3\n\nTravel,,\nBus,2,4\n")
    assert columns_of(table)["section"] == ["Food", "Food", "Travel"]


def test_two_tables_on_a_sheet_stay_apart():
    first, second = tables_in(f"rep,region,units\n{ROWS}\nCosts\nitem,cost,due\nTea,2,2026-01-05\n")
    assert (first.row_count, second.name, columns_of(second)["cost"]) == (3, "sheet_2", [2])


def test_a_workbook_keeps_values_fills_merged_labels_and_leaves_out_hidden_columns():
    def edit(book, sheet):
        sheet.merge_range("A3:A4", "North")
        sheet.write("D3", 0.155, book.add_format({"num_format": "0%"}))
        sheet.set_column("E:E", None, None, {"hidden": True})

    rows = [
        ["Plan"],
        ["region", "weight", "due", "share", "salary"],
        ["", 1.234, date(2026, 1, 2), "", 1],
        ["", 5.678, date(2026, 3, 4), "", 2],
    ]
    (table,) = tables_in(workbook(edit, Plan=rows), "Q3 Plan.xlsx")
    assert (table.name, table.doubts) == ("q3_plan", {})
    assert columns_of(table) == {
        "region": ["North", "North"],
        "weight": [1.234, 5.678],
        "due": ["2026-01-02", "2026-03-04"],
        "share": [0.155, None],
    }


def test_sheets_are_named_where_there_are_several_and_found_in_archives():
    rows = [["a", "b"], [1, 2]]
    book = workbook(Costs=rows, Empty=[], **{"Next Year": rows})
    reading = read_file("all.zip", zipped({"x/Budget.xlsx": book}), tables=True)
    assert [table.name for table in reading.tables] == ["budget_costs", "budget_next_year"]
    assert not reading.is_sheet


@pytest.mark.parametrize("seed", range(6))
def test_amounts_survive_any_way_of_writing_them(seed):
    chance = random.Random(seed)
    amounts = [chance.randint(-(10**9), 10**9) / 100 for _ in range(200)]
    marks = str.maketrans(",.", chance.choice([",.", ".,", " ,", "'."]))
    shape = chance.choice(["{}", "€{}", "{} zł", "USD {}"])
    table = one_column([shape.format(f"{one:,.2f}".translate(marks)) for one in amounts], ";")
    assert (columns_of(table)["x"], table.doubts) == (amounts, {})
