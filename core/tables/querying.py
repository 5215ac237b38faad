"""A query from start to end: rights, a worker process under caps, and the result as evidence."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from core.base.errors import CorvidError
from core.base.stopping import stop_on_exit
from core.files.isolation import TOO_COMPLEX, Pool
from core.files.reading import DAMAGED, File
from core.llm.tokens import clip, estimate
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.plugin.tool_limits import check_length
from core.store.tables import StoredTable
from core.tables import engine
from core.tables.catalog import Entry, catalog, named_in, stored
from core.tables.deps import TableDeps
from core.tables.describing import description, evidence_of, listing
from core.tables.engine import Query, UnknownTable
from core.tables.outputs import Output, as_text
from core.tables.rebuilding import rebuild
from core.types.tables import sql_name

_MAX_SQL_CHARACTERS = 20_000
_LISTS_TABLES = re.compile(r"(?i)^\s*show (?:all )?tables\b|\binformation_schema\.|\bsqlite_master")
_DESCRIBES = re.compile(r"(?i)\s*(?:describe|desc|show)\s+(?:table\s+)?(.+?)[\s;]*")
_FAILURES = {
    TOO_COMPLEX: f"The query needs over {engine.SECONDS} s or {engine.MEMORY_MB} MB, and was "
    "stopped. Check its joins, and filter or group sooner.",
    DAMAGED: "The query could not be run. Write it another way.",
}

_WORKERS = Pool(size=2, niceness=0, max_idle_bytes=400_000_000)


@dataclass(frozen=True)
class Answered:
    output: Output
    read: list[Entry]
    doubts: list[str]  # about what the query used


async def ask(deps: TableDeps, ctx: ToolContext, sql: str) -> ToolOutput:
    """The database of a query holds no other table, so questions about tables are answered here."""
    check_length("query", sql, _MAX_SQL_CHARACTERS)
    if _LISTS_TABLES.search(sql):
        entries = await deps.db.call(catalog, ctx.caller, ctx.files)
        text = clip(f"Tables: {listing(entries, len(entries)) or 'none'}.", ctx.room)
        return ToolOutput(text, note="DESCRIBE gives a table's columns.")
    if asked := _DESCRIBES.fullmatch(sql):
        _, named, tables = await _open(deps, ctx, sql, with_data=False)
        if entry := named.get(sql_name(asked[1])):
            return _from_files(
                description(entry, tables[entry.id], ctx.room), "as a table", [entry]
            )
    return shown(await run(deps, ctx, sql, as_text), ctx.room)


async def run(
    deps: TableDeps,
    ctx: ToolContext,
    sql: str,
    make: Callable[[Query, File], Output],
    name: str = "",
) -> Answered:
    """`name` is that of the file to be made."""
    check_length("query", sql, _MAX_SQL_CHARACTERS)
    entries, named, tables = await _open(deps, ctx, sql, with_data=True)
    data = {name: tables[entry.id].data or b"" for name, entry in named.items()}
    query = Query(sql, data, ctx.caller.timezone, deps.redact)
    job = partial(make, query)
    try:
        with stop_on_exit() as stop:
            output = await asyncio.to_thread(_WORKERS.run, job, File(name, b""), stop=stop)
    except UnknownTable as error:
        raise ToolError(_unknown(str(error), entries)) from None
    except CorvidError as error:
        raise ToolError(_FAILURES.get(str(error), str(error))) from None
    read = [named[name] for name in output.tables]
    doubts = [
        f"{entry.source}: {doubt}"
        for entry in read
        for column, doubt in tables[entry.id].doubts.items()
        if _may_use(sql, column)
    ]
    return Answered(output, read, doubts)


def shown(answered: Answered, room: int, note: str = "") -> ToolOutput:
    """As many whole rows as there is room for, and how many that is."""
    output, lines = answered.output, list[str]()
    left = room - estimate(" ".join([note, *answered.doubts])) - 60
    for line in output.lines:
        lines.append(clip(line, max(room // 2, 20)))
        if (left := left - estimate(lines[-1]) - 1) < 0 and len(lines) > 2:
            lines.pop()
            break
    count = f"{'over ' * output.has_more}{output.row_count} row{'s' * (output.row_count != 1)}"
    if is_cut := output.has_more or len(lines) <= output.row_count:
        count = f"the first {len(lines) - 1} of {count}"
        note = note or "For the rest, group or filter, use OFFSET, or send all with send_table."
    result = _from_files("\n".join([*lines, f"({count})"]), "query result", answered.read)
    told = " ".join(["The asker is shown this too:", *answered.doubts]) * bool(answered.doubts)
    return ToolOutput(
        result.text, result.sources, is_cut, f"{note} {told}".strip(), caveats=answered.doubts
    )


async def _open(
    deps: TableDeps, ctx: ToolContext, sql: str, with_data: bool
) -> tuple[list[Entry], dict[str, Entry], dict[int, StoredTable]]:
    entries = await deps.db.call(catalog, ctx.caller, ctx.files)
    if await rebuild(deps.db, list(named_in(sql, entries).values())):
        entries = await deps.db.call(catalog, ctx.caller, ctx.files)
    named = named_in(sql, entries)
    tables = await asyncio.to_thread(deps.db.run, stored, list(named.values()), with_data)
    return entries, {name: one for name, one in named.items() if one.id in tables}, tables


def _from_files(text: str, title: str, read: Sequence[Entry]) -> ToolOutput:
    """Each file's evidence holds the text, so that erasing any of them takes it."""
    sources = [evidence_of(one, title, text) for one in {one.ref: one for one in read}.values()]
    if len(sources) > 1:  # The model would be shown it once for each citable source.
        sources = [one.model_copy(update={"kind": "attachment"}) for one in sources]
    return ToolOutput(text, sources)


def _may_use(sql: str, column: str) -> bool:
    selects_all = re.search(r"(?i)(?:select|distinct|[,.])\s*\*|^\s*(?:from|summarize)\b", sql)
    return bool(not column or selects_all or f"_{sql_name(column)}_" in f"_{sql_name(sql)}_")


def _unknown(name: str, entries: Sequence[Entry]) -> str:
    by_name = {entry.name: entry for entry in entries}
    nearest = [by_name[one] for one in get_close_matches(sql_name(name)[:200], by_name, 10, 0)]
    others = f"The nearest: {listing(nearest)}." if nearest else "No sheet can be read here."
    return f"There is no table {name[:100]}. {others}"
