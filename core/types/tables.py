"""A sheet's table, typed and ready to be queried."""

import re
import unicodedata
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    name: str  # in SQL: its file's, with its sheet's where there are several
    full_name: str  # with its sheet's in any case
    row_count: int
    columns: str  # their names and types, as SQL writes them
    details: str  # for the model: what the columns hold, and the first rows
    notes: list[str]  # what was left out of it, or converted
    doubts: dict[str, str]  # what could be read in two ways, by column; "" is the whole table
    terms: str  # of its headings and categories, joined by spaces
    data: bytes  # an Arrow stream


def sql_name(text: str) -> str:
    """Lower case, with an underscore for each run of spaces and punctuation."""
    lower = unicodedata.normalize("NFC", text).lower()
    kept = (one if unicodedata.category(one)[0] in "LMN" else " " for one in lower)
    return "_".join("".join(kept).split())


# DuckDB's keywords that cannot name a column or a table, and that a sheet might.
_RESERVED = re.compile(
    "all|analy[sz]e|and|anti|any|array|as|asc|at|authorization|binary|both|by|case|cast|check"
    "|collation|columns?|constraint|create|cross|default|desc|describe|distinct|do|else|end|except"
    "|false|fetch|for|foreign|freeze|from|full|generated|group|having|in|inner|into|is|join|lambda"
    "|lateral|leading|left|like|limit|map|natural|not|null|offset|on|only|or|order|outer|pivot"
    "|placing|primary|qualify|references|returning|right|select|semi|show|similar|some|table|then"
    "|to|trailing|true|union|unique|using|verbose|when|where|window|with",
    re.IGNORECASE,
)


def quoted(name: str) -> str:
    """As a query must write it."""
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and not _RESERVED.fullmatch(name)
    return name if is_plain else '"{}"'.format(name.replace('"', '""'))
