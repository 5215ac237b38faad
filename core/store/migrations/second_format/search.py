"""Chunks get their keywords in a full-text index, and what a citation of chat needs."""

import sqlalchemy as sa
from alembic import op

from core.store.documents import keywords_of
from core.text.index_terms import page_terms

_SQLITE = (
    """CREATE VIRTUAL TABLE chunk_fts USING fts5(
        terms, content=chunk, content_rowid=id, tokenize=ascii, detail=none, columnsize=0
    )""",
    "INSERT INTO chunk_fts (chunk_fts) VALUES ('rebuild')",
    """CREATE TRIGGER chunk_fts_insert AFTER INSERT ON chunk BEGIN
        INSERT INTO chunk_fts (rowid, terms) VALUES (new.id, new.terms);
    END""",
    """CREATE TRIGGER chunk_fts_delete AFTER DELETE ON chunk BEGIN
        INSERT INTO chunk_fts (chunk_fts, rowid, terms) VALUES ('delete', old.id, old.terms);
    END""",
)
_POSTGRESQL = (
    "CREATE INDEX chunk_fts ON chunk USING gin (array_to_tsvector(string_to_array(terms, ' ')))",
)


def upgrade() -> None:
    connection = op.get_bind()
    _add_columns()
    _fill_terms(connection)
    op.drop_index("ix_chunk_audience_revision", "chunk")
    listed = ["audience", "revision", "embedding_model", "document_id", "page", "length"]
    op.create_index("ix_chunk_catalog", "chunk", [*listed, "at", "last_at"])
    for statement in _SQLITE if connection.dialect.name == "sqlite" else _POSTGRESQL:
        op.execute(statement)


def _add_columns() -> None:
    kind = sa.Column("kind", sa.String, nullable=False, server_default="document")
    op.add_column("document", kind)
    op.create_index("ix_document_kind", "document", ["kind"])
    for name in ("terms", "link", "author"):
        op.add_column("chunk", sa.Column(name, sa.String, nullable=False, server_default=""))
    op.add_column("chunk", sa.Column("length", sa.Integer, nullable=False, server_default="0"))
    for name in ("at", "last_at"):
        op.add_column("chunk", sa.Column(name, sa.DateTime(timezone=True)))


def _fill_terms(connection: sa.Connection) -> None:
    read = sa.text("SELECT id, page, heading, text FROM chunk WHERE document_id = :id ORDER BY id")
    write = sa.text("UPDATE chunk SET terms = :terms, length = :length WHERE id = :id")
    for document in connection.execute(sa.text("SELECT id, title FROM document")).all():
        if chunks := connection.execute(read, {"id": document.id}).all():
            values = [
                {"id": one.id, **keywords_of(document.title, one.heading, one.text, of_page)}
                for one, of_page in zip(chunks, page_terms(chunks), strict=True)
            ]
            connection.execute(write, values)
