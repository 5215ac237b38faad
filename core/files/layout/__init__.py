"""Turns text with positions, from a PDF or from OCR, into columns, tables and paragraphs."""

from core.files.layout.columns import in_reading_order
from core.files.layout.paragraphs import paragraphs
from core.files.layout.rows import Box
from core.files.layout.tables import cells_of, split_at_tables
from core.files.passage import table_line


def page_text(boxes: list[Box]) -> str:
    blocks = []
    for column in in_reading_order(boxes):
        for rows, is_table in split_at_tables(column):
            blocks += ["\n".join(map(table_line, cells_of(rows)))] if is_table else paragraphs(rows)
    return "\n\n".join(blocks)
