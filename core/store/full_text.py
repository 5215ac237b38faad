"""The database's full-text index of chunks: FTS5 on SQLite, GIN on PostgreSQL.

It holds `Chunk.terms`, which Corvid cuts and stems itself, so both databases find the same in any
script. The database keeps it in step with the table.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import text
from sqlmodel import Session, col, delete

from core.store import revisions
from core.store.engine import is_postgresql
from core.store.revisions import Revision

NAME = "chunk_fts"  # also the start of the names of SQLite's tables for it
LONGEST_TERM = 64  # PostgreSQL refuses a term of 2 KB

_HAS_DELETED = f"{NAME}:deleted"  # a revision key
_SQLITE = text(f"SELECT group_concat(rowid) FROM {NAME} WHERE {NAME} MATCH :query")
_POSTGRESQL = text(
    "SELECT string_agg(id::text, ',') FROM chunk "
    "WHERE array_to_tsvector(string_to_array(terms, ' ')) @@ CAST(:query AS tsquery)"
)


class Lookup(NamedTuple):
    term: str  # with no ASCII but letters and digits, as `core.text` gives them
    is_prefix: bool = False


def holders(session: Session, lookups: Sequence[Lookup]) -> list[str]:
    """For each lookup, the ids of the chunks that match, of any audience, joined by commas.

    One string is many times quicker to fetch and to parse than a row for each id.
    """
    connection = session.connection()
    wanted = [(one.term[:LONGEST_TERM], one.is_prefix) for one in lookups]
    if is_postgresql(session):
        # The planner does not know how costly it is to split every row's terms.
        connection.exec_driver_sql("SET LOCAL enable_seqscan = off")
        statement, queries = _POSTGRESQL, [f"'{term}'{':*' * prefix}" for term, prefix in wanted]
    else:
        statement, queries = _SQLITE, [f'"{term}"{"*" * prefix}' for term, prefix in wanted]
    return [connection.scalar(statement, {"query": query}) or "" for query in queries]


def note_deletion(session: Session) -> None:
    """Have the next `purge` do its work."""
    if not is_postgresql(session):
        revisions.bump(session, _HAS_DELETED)


def purge(session: Session) -> None:
    """Rewrite SQLite's index without the words of deleted chunks, which it only marks as gone."""
    if not session.get(Revision, _HAS_DELETED):
        return
    session.exec(delete(Revision).where(col(Revision.key) == _HAS_DELETED))
    # `optimize` skips an index of one segment, even if that holds such marks. This adds a second.
    session.execute(text(f"INSERT INTO {NAME} (rowid, terms) VALUES (0, 'x')"))
    session.execute(text(f"INSERT INTO {NAME} ({NAME}, rowid, terms) VALUES ('delete', 0, 'x')"))
    session.execute(text(f"INSERT INTO {NAME} ({NAME}) VALUES ('optimize')"))
