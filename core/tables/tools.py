"""The tools that compute on sheets, and that send files."""

import asyncio
import re
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated

from core.delivery.files import file_name
from core.plugin.tool import tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.tables import outputs, querying, spreadsheets
from core.tables.charts import Chart, Kind
from core.tables.deps import TableDeps
from core.types.outlet import File

_SECONDS = 90  # on the clock, for a busy machine; the engine has a limit on processor time
_SHEETS = (".csv", ".tsv", ".xlsx")
_NOT_TEXT = re.compile(r"\.(?:pdf|docx?|pptx?|xls[mb]?|od[tsp]|zip|gz|png|jpe?g|gif|webp|exe)")
# Only hints, which save a call of `more_tools`.
_ASKS_FOR_A_FILE = re.compile(
    r"(?i)\b(?:as|in|into|to|me) an? (?:[\w.]+ ){0,2}(?:file|attachment|download|csv|spreadsheet)\b"
    r"|\b(?:as|called|named|me|als) [\w-]+\.[a-z]{1,4}\b|\bas (?:csv|xlsx|excel)\b|downloadable"
    r"|als Datei|(?:en|un) fichier|(?:como|un) archivo"
)
_ASKS_FOR_A_CHART = re.compile(
    r"(?i)\b(?:bar|line|pie|scatter|as a|make a|draw a|me a) (?:chart|graph|plot)\b"
    r"|\b(?:chart|graph|plot) (?:it|th(?:is|at|ese|ose|em))\b"
)

_table_tool = partial(
    tool_with_deps,
    group="documents",
    follows_scope=True,
    pages=True,
    echoes=True,  # a query can put together any link
    timeout_seconds=_SECONDS,
)


@_table_tool(status="Querying the tables")
async def query_tables(deps: TableDeps, ctx: ToolContext, sql: str) -> ToolOutput:
    """Run a DuckDB SELECT over all rows of the attached and team spreadsheets.

    Use it for every count, sum, ranking or look-up in one. SHOW TABLES lists them.
    """
    return await querying.ask(deps, ctx, sql)


@_table_tool(status="Drawing a chart", is_asked_for=_ASKS_FOR_A_CHART.search)
async def send_chart(
    deps: TableDeps,
    ctx: ToolContext,
    sql: Annotated[
        str,
        "Selects x and then columns of numbers, or x, series name and number. Column names "
        "label the axes. For figures that are in no table, select from VALUES",
    ],
    title: str,
    kind: Kind = "bar",
    percent: Annotated[bool, "Show 0.15 as 15%"] = False,
) -> ToolOutput:
    """Send a chart of a DuckDB query's result with your answer, as a picture."""
    title = deps.redact(title)
    make = partial(outputs.as_chart, Chart(kind, title[:300], percent))
    answered = await querying.run(deps, ctx, sql, make)
    stem = "-".join(re.sub(r"[./\\]", " ", title).lower().split())[:60] or "chart"
    return await _send(deps, ctx, file_name(f"{stem}.png"), answered)


@_table_tool(status="Writing a spreadsheet")
async def send_table(
    deps: TableDeps, ctx: ToolContext, sql: str, name: Annotated[str, "Ends in .xlsx or .csv"]
) -> ToolOutput:
    """Send the whole result of a DuckDB query with your answer, as a spreadsheet file."""
    if _suffix(name := file_name(name)) not in _SHEETS:
        raise ToolError("The name must end in .xlsx or .csv.")
    answered = await querying.run(deps, ctx, sql, outputs.as_spreadsheet, name)
    return await _send(deps, ctx, name, answered)


@tool_with_deps(echoes=True, status="Writing a file", is_asked_for=_ASKS_FOR_A_FILE.search)
async def send_file(
    deps: TableDeps,
    ctx: ToolContext,
    name: Annotated[str, "Such as notes.md or backup.py"],
    text: Annotated[str, "All of it. For .xlsx, write CSV"],
) -> str:
    """Send a long text or code with your answer, as a file to download."""
    suffix = _suffix(name := file_name(name))
    if ctx.caller.in_help_desk:
        raise ToolError("Answers here are checked against the documents: put the text in yours.")
    if _NOT_TEXT.fullmatch(suffix):
        raise ToolError(f"I can't write {suffix} files. Use .md, .txt, .html, .csv or .xlsx.")
    if not text.strip("\ufeff \t\r\n"):
        raise ToolError("The text is empty.")
    data = text.encode(errors="replace")
    if suffix in _SHEETS:
        data = await asyncio.to_thread(spreadsheets.from_text, suffix, deps.redact(data.decode()))
    return await deps.delivery.send_with_answer(ctx.message, ctx.turn_id, File(name, data))


async def _send(
    deps: TableDeps, ctx: ToolContext, name: str, answered: querying.Answered
) -> ToolOutput:
    file, sources = File(name, answered.output.file), [entry.ref for entry in answered.read]
    if await deps.recheck(sources):  # the turn's own check comes too late to take a file back
        raise ToolError("Nothing was sent: a sheet may have been deleted or changed.")
    sent = await deps.delivery.send_with_answer(ctx.message, ctx.turn_id, file, sources)
    return querying.shown(answered, ctx.room, sent)


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
