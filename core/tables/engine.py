"""Runs a query in DuckDB. Only a worker process calls this: `querying.py` starts it.

Each query gets an empty database in memory, and only the tables that it was handed.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from core.base.errors import CorvidError
from core.files import caps
from core.text.cells import as_shown
from core.types.tables import sql_name

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SECONDS = 20  # of processor time
MEMORY_MB = 1000

_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # nothing spills to disk, where erasure would not reach
    "memory_limit": f"{MEMORY_MB * 3 // 4}MB",
    "threads": 2,
}
_MISSING = re.compile(r'Table with name "?(.+?)"? does not exist')
_ERROR_CHARACTERS = 600


class UnknownTable(CorvidError):
    """Its text is the name."""


@dataclass(frozen=True)
class Query:
    sql: str
    tables: Mapping[str, bytes]  # by name
    timezone: str
    redact: Callable[[str], str]  # a workbook or a picture cannot be masked once it is made


@dataclass(frozen=True)
class Result:
    columns: list[str]
    rows: list[tuple[Any, ...]]
    has_more: bool
    tables: list[str]  # the names of those that it read


def execute(query: Query, most_rows: int, most_cells: int) -> Result:
    import duckdb

    caps.allow(SECONDS - caps.SECONDS)
    caps.allow_memory(MEMORY_MB * 10**6)
    try:
        with duckdb.connect(":memory:", config=_SETTINGS) as connection:
            connection.execute("SET TimeZone = ?", [query.timezone])
            connection.execute("SET disabled_filesystems = 'LocalFileSystem'")
            connection.execute("SET lock_configuration = true")
            kinds = [one.type.name for one in connection.extract_statements(query.sql)]
            if kinds not in (["SELECT"], ["MULTI"]):  # PIVOT stands for several
                raise CorvidError("Give one SELECT statement. Tables cannot be changed.")
            read = _run(connection, query)
            columns = [column[0] for column in connection.description]
            most = min(most_rows, max(1, most_cells // len(columns)))
            rows = connection.fetchmany(most + 1)
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.PermissionException:
        raise CorvidError("A query reads only its tables: no file, address or extension.") from None
    except (duckdb.Error, OverflowError) as error:
        raise CorvidError(str(error)[:_ERROR_CHARACTERS]) from None
    masked = [tuple(_masked(cell, query.redact) for cell in row) for row in rows[:most]]
    return Result(list(map(query.redact, columns)), masked, len(rows) > most, read)


def _masked(cell: object, redact: Callable[[str], str]) -> object:
    if not isinstance(cell, str | bytes | list | tuple | dict):
        return cell
    text = as_shown(cell)
    return cell if (safe := redact(text)) == text else safe


def _run(connection: "DuckDBPyConnection", query: Query) -> list[str]:
    """A table is loaded when DuckDB misses it, which tells just which ones the query reads."""
    import duckdb

    loaded: list[str] = []
    while True:
        try:
            connection.execute(query.sql)
            return list(dict.fromkeys(map(sql_name, loaded)))
        except duckdb.CatalogException as error:
            if not (missing := _MISSING.search(str(error))) or missing[1] in loaded:
                raise
            if sql_name(missing[1]) not in query.tables:
                raise UnknownTable(missing[1]) from None
            _load(connection, missing[1], query.tables[sql_name(missing[1])])
            loaded.append(missing[1])


def _load(connection: "DuckDBPyConnection", name: str, data: bytes) -> None:
    import pyarrow as pa

    connection.register("arrow stream", pa.ipc.open_stream(data))
    escaped = name.replace('"', '""')
    connection.execute(f'CREATE TABLE "{escaped}" AS FROM "arrow stream"')
    connection.unregister("arrow stream")
