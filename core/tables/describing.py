"""What the model is told of tables, and which of them a turn is told of unasked."""

import re
from collections.abc import Sequence
from dataclasses import replace

from core.llm.tokens import clip, estimate
from core.plugin.feature import Asking, Gathered
from core.store.tables import StoredTable
from core.tables.catalog import Entry, catalog, named_in, stored
from core.tables.deps import TableDeps
from core.tables.rebuilding import rebuild
from core.text.words import terms
from core.types.events import Evidence
from core.types.tables import quoted

_TOKENS_EACH = 700
_LEAST_TOKENS = 80
_HEADER_TOKENS = 15
_MOST_DESCRIBED = {"attachment": 12, "document": 3}
_MOST_LISTED = 50
_SHARED_TERMS = 2
# Only a hint, which saves a call of `more_tools`.
_WANTS_A_FILE = re.compile(
    r"(?i)chart|graph|plot|visuali[sz]|histogram|diagram|gr[aá]fi|グラフ|图|圖|차트|그래프|график"
    r"|\b(?:as|to|into|in|an?|als|en) (?:csv|xlsx|excel|spreadsheet|file|datei)|export|download"
)


async def attached_tables(deps: TableDeps, asking: Asking, tokens: int) -> Gathered:
    """All of a conversation's tables, for as long as it has them."""
    if not asking.files:
        return Gathered()
    entries = await deps.db.call(catalog, asking.caller, asking.files)
    attached = [one for one in entries if one.kind == "attachment"]
    return await _gathered(deps, asking, attached, tokens)


async def library_tables(deps: TableDeps, asking: Asking, tokens: int) -> Gathered:
    """Those that the question, or the one before it, seems to be about."""
    meant = _meant(asking, await deps.db.call(catalog, asking.caller, asking.files))
    if await rebuild(deps.db, meant):
        entries = await deps.db.call(catalog, asking.caller, asking.files)
        meant = [one for one in entries if one.ref in {old.ref for old in meant}]
    return await _gathered(deps, asking, meant, tokens)


def description(entry: Entry, table: StoredTable, tokens: int = _TOKENS_EACH) -> str:
    """The most needed comes first, since the end may be cut."""
    name = quoted(entry.name)
    lines = [
        f"SQL table {name}: {table.row_count} rows. Columns: {table.columns}",
        *(f"Unsure: {doubt}" for doubt in table.doubts.values()),
        *table.notes,
        table.details,
    ]
    if estimate(text := "\n".join(lines)) <= tokens:
        return text
    rest = f"\nDESCRIBE {name} tells the rest."
    return clip(text, tokens - estimate(rest)) + rest


def listing(entries: Sequence[Entry], most: int = _MOST_LISTED) -> str:
    names = [f"{quoted(entry.name)} (from {entry.source})" for entry in entries[:most]]
    return ", ".join(names) + f" and {len(entries) - most} more" * (len(entries) > most)


def evidence_of(entry: Entry, title: str, text: str) -> Evidence:
    return Evidence(kind=entry.kind, source=entry.source, title=title, text=text, ref=entry.ref)


def _meant(asking: Asking, entries: Sequence[Entry]) -> list[Entry]:
    library = [entry for entry in entries if entry.kind == "document"]
    if not library:
        return []
    asked = " ".join([asking.question, *asking.earlier[-2:-1]])
    words, named = set(terms(asked)), set(named_in(asked, library).values())

    def score(entry: Entry) -> int:
        own_words = terms(entry.full_name.replace("_", " "))
        shared = len(words.intersection(entry.terms.split())) + bool(words.intersection(own_words))
        return shared + _SHARED_TERMS * ((entry in named) + (entry.ref in asking.known))

    scores = {entry: score(entry) for entry in library}
    meant = sorted((one for one in library if scores[one] >= _SHARED_TERMS), key=scores.__getitem__)
    return meant[::-1][:_MOST_LISTED]


async def _gathered(deps: TableDeps, asking: Asking, entries: list[Entry], tokens: int) -> Gathered:
    if not entries:
        return Gathered()
    shown = entries[: min(_MOST_DESCRIBED[entries[0].kind], tokens // _LEAST_TOKENS)]
    tables = await deps.db.call(stored, shown, False)
    each = min(_TOKENS_EACH, tokens // max(len(shown), 1) - _HEADER_TOKENS)
    evidence = [
        evidence_of(entry, "as a table", description(entry, tables[entry.id], each))
        for entry in shown
        if entry.id in tables
    ]
    wants_a_file = _WANTS_A_FILE.search(asking.question)
    found = Gathered(
        evidence, tools=["query_tables", *["send_chart", "send_table"] * bool(wants_a_file)]
    )
    if others := entries[len(shown) :]:
        more = f"The columns of these SQL tables, which DESCRIBE gives: {listing(others, 12)}."
        return replace(found, left_out=more, refs={entry.ref for entry in others})
    return found
