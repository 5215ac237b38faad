"""Tables as a part of the assistant: their tools, and their descriptions in a prompt."""

from functools import partial

from core.plugin.feature import ContextSource, Feature
from core.store import tables
from core.tables.deps import TableDeps
from core.tables.describing import attached_tables, library_tables
from core.tables.tools import query_tables, send_chart, send_file, send_table


def feature(deps: TableDeps) -> Feature:
    return Feature(
        tools=[query_tables(deps), send_chart(deps), send_table(deps), send_file(deps)],
        erasers={"sheet": tables.erase_of_documents},
        context=[
            ContextSource("attachments", partial(attached_tables, deps)),
            ContextSource("tables", partial(library_tables, deps)),
        ],
    )
