"""What a query's result is made into, in the worker process that ran it."""

from dataclasses import dataclass

from core.base.errors import CorvidError
from core.files import caps
from core.files.passage import table_line
from core.files.reading import File
from core.tables import spreadsheets
from core.tables.charts import Chart, draw
from core.tables.engine import Query, Result, execute
from core.text.cells import as_shown

SHOWN_ROWS = 200
FILE_ROWS = 500_000
FILE_CELLS = 2_000_000
CHART_ROWS = 10_000

_SHOWN_CELLS = 10_000
_CELL_CHARACTERS = 2000
_ROWS_OF_A_FILE = 5
_ROWS_OF_A_CHART = 40
_SECONDS_TO_WRITE = 40


@dataclass(frozen=True)
class Output:
    lines: list[str]  # the header, and the first rows
    row_count: int
    has_more: bool  # than `row_count`
    tables: list[str]
    file: bytes = b""


def as_text(query: Query, _: File) -> Output:
    return _output(execute(query, SHOWN_ROWS, _SHOWN_CELLS), SHOWN_ROWS)


def as_spreadsheet(query: Query, file: File) -> Output:
    result = execute(query, FILE_ROWS, FILE_CELLS)
    if result.has_more:
        limits = f"{FILE_ROWS:,} rows and {FILE_CELLS:,} cells"
        raise CorvidError(f"A file holds at most {limits}. Select fewer rows or columns.")
    caps.allow(_SECONDS_TO_WRITE)
    data = spreadsheets.written(file.suffix, [result.columns, *result.rows])
    return _output(result, _ROWS_OF_A_FILE, data)


def as_chart(chart: Chart, query: Query, _: File) -> Output:
    result = execute(query, CHART_ROWS, FILE_CELLS)
    if result.has_more:
        raise CorvidError(f"A chart takes at most {CHART_ROWS:,} rows. Group them.")
    caps.allow(_SECONDS_TO_WRITE)  # the first chart also lists the machine's fonts
    return _output(result, _ROWS_OF_A_CHART, draw(chart, result.columns, result.rows))


def _output(result: Result, shown: int, file: bytes = b"") -> Output:
    def text(cell: object) -> str:
        whole = "NULL" if cell is None else as_shown(cell)
        return whole if len(whole) <= _CELL_CHARACTERS else f"{whole[:_CELL_CHARACTERS]}… [cut]"

    lines = [table_line(map(text, row)) for row in (result.columns, *result.rows[:shown])]
    return Output(lines, len(result.rows), result.has_more, result.tables, file)
