"""Sheets as people save them, made into typed tables. This runs in the reader's process."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, zip_longest
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from core.base.errors import CorvidError
from core.files.formats.grid import Grid
from core.files.passage import plain, table_line
from core.files.reading import Cell, Sheet, some_of
from core.files.tables.columns import Cells, StoredNumber, typed_columns
from core.files.tables.layout import Region, line_of, regions
from core.files.tables.totals import find_totals
from core.text.cells import as_shown
from core.text.words import terms
from core.types.tables import Table, quoted, sql_name

MAX_COLUMNS = 2000
MAX_TABLES = 200

_SAMPLE_ROWS = 3
_MOST_CATEGORIES = 12
_CELL_CHARACTERS = 60
_LINE_CHARACTERS = 200
_TYPES = {"string": "VARCHAR", "int64": "BIGINT", "bool": "BOOLEAN", "date32": "DATE"}


def tables_of(file_name: str, sheets: Sequence[Sheet]) -> list[Table]:
    stem = sql_name(PurePosixPath(file_name).stem) or "sheet"
    filled = [sheet for sheet in sheets if any(cell != "" for row in sheet.rows for cell in row)]
    tables = []
    for sheet in filled:
        full_name = "_".join(filter(None, (stem, sql_name(sheet.name))))
        name = full_name if len(filled) > 1 else stem
        for number, region in enumerate(regions(_texts(sheet)), 1):
            suffix = f"_{number}" * (number > 1)
            tables.append(_table(name + suffix, full_name + suffix, region, sheet))
            if len(tables) > MAX_TABLES:
                raise CorvidError(f"it has over {MAX_TABLES} tables")
    return tables


def _texts(sheet: Sheet) -> Grid:
    def text(cell: Cell) -> str:
        return StoredNumber(as_shown(cell)) if type(cell) in (int, float) else as_shown(cell)

    if sheet.separator:
        return sheet.rows  # type: ignore[return-value]
    return [list(map(text, row)) for row in sheet.rows]


def _table(name: str, full_name: str, region: Region, sheet: Sheet) -> Table:
    if max(map(len, region.rows)) > MAX_COLUMNS:
        raise CorvidError(f"it has over {MAX_COLUMNS:,} columns")
    is_workbook = not sheet.separator
    notes, doubts = _leave_out_totals(region, is_workbook)
    if not region.has_header:
        doubts.append("It seems to have no header, so its first row was read as data.")
    elif not is_workbook and any(any(row[len(region.header) :]) for row in region.rows):
        doubts.append("Some rows have more cells than the header, so theirs may be out of place.")
    columns = typed_columns(list(_cells(region, is_workbook)), sheet.separator == ";")
    for column, unique in zip(columns, _unique(one.name for one in columns), strict=True):
        column.name = unique
    data = pa.table({column.name: column.values for column in columns})
    categories = {column.name: _categories(column.values) for column in columns}
    around = [line[:_LINE_CHARACTERS] for line in region.around]
    words = [full_name, *around[:3], *categories, *(v for one in categories.values() for v in one)]
    return Table(
        name=name,
        full_name=full_name,
        row_count=data.num_rows,
        columns=", ".join(f"{quoted(one.name)} {_type_of(one.values)}" for one in columns),
        details=_details(data, categories, around),
        notes=notes + [f"{quoted(one.name)}: {one.note}." for one in columns if one.note],
        doubts={one.name: one.doubt for one in columns if one.doubt}
        | ({"": " ".join(doubts)} if doubts else {}),
        terms=" ".join(dict.fromkeys(terms(" ".join(words).replace("_", " ")))),
        data=_serialised(data),
    )


def _leave_out_totals(region: Region, is_workbook: bool) -> tuple[list[str], list[str]]:
    """Returns the notes and the doubts that tell of it."""
    totals = find_totals(region.rows, is_workbook)
    lines = {one: f"“{line_of(region.rows[one.position])[:_CELL_CHARACTERS]}”" for one in totals}
    if not totals or len(totals) == len(region.rows):
        return [], []
    positions = {one.position for one in totals}
    region.rows = [row for at, row in enumerate(region.rows) if at not in positions]
    wrong = [line for one, line in lines.items() if not one.adds_up]
    doubt = f"{some_of(wrong)} was left out as a total, but is not the sum of the rows above it."
    return [f"Rows of totals are left out: {some_of([*lines.values()])}."], [doubt] * bool(wrong)


def _cells(region: Region, is_workbook: bool) -> Iterator[Cells]:
    columns = zip_longest(region.header, *region.rows, fillvalue="")
    for number, column in enumerate(columns, 1):
        name = " ".join(plain(column[0]).split())
        if name or any(column[1:]):
            yield Cells.of(name or f"column_{number}", column[1:], is_workbook)


def _unique(names: Iterable[str]) -> Iterator[str]:
    """SQL tells no upper case from lower."""
    taken = set()
    for name in names:
        choices = (f"{name}_{number}" if number > 1 else name for number in count(1))
        free = next(choice for choice in choices if choice.lower() not in taken)
        taken.add(free.lower())
        yield free


def _type_of(values: pa.Array) -> str:
    name = str(values.type).partition("[")[0]
    return "DECIMAL" if name.startswith("decimal") else _TYPES.get(name, name.upper())


def _categories(values: pa.Array) -> list[str]:
    """A text column's values, if they are few: a query must spell them as the sheet does."""
    if values.type != pa.string() or pc.count_distinct(values[:1000]).as_py() > _MOST_CATEGORIES:
        return []
    found = values.drop_null().unique()
    if len(found) > min(_MOST_CATEGORIES, len(values) - 1):
        return []
    texts: list[str] = found.to_pylist()
    return texts if all(len(text) <= _CELL_CHARACTERS for text in texts) else []


def _details(data: pa.Table, categories: dict[str, list[str]], around: list[str]) -> str:
    def cut(value: object) -> str:
        text = as_shown(value)
        return text if len(text) <= _CELL_CHARACTERS else f"{text[:_CELL_CHARACTERS]}…"

    first = (map(cut, row.values()) for row in data.slice(0, _SAMPLE_ROWS).to_pylist())
    lines = [f"Text around it: {some_of(around, ' / ')}"] if around else []
    lines += ["First rows:", *map(table_line, first)]
    lines += [
        f"Every value of {quoted(name)}: {', '.join(map(repr, values))}"
        for name, values in categories.items()
        if values
    ]
    return "\n".join(lines)


def _serialised(data: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, data.schema, options=options) as writer:
        writer.write_table(data)
    return bytes(sink.getvalue())
