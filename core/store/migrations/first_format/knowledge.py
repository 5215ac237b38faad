"""Memories, documents, and what the index and forgetting need of them."""

import sqlalchemy as sa
from alembic import op

from core.store.migrations.first_format import BIG_ID


def create_tables() -> None:
    _derivation()
    _tombstone()
    _document()
    _origin()
    _indexmark()
    _beacon()
    _memory()
    _revision()
    _chunk()


def _derivation() -> None:
    op.create_table(
        "derivation",
        sa.Column("source", sa.String, primary_key=True),
        sa.Column("child", sa.String, primary_key=True),
    )
    op.create_index("ix_derivation_child", "derivation", ["child"])


def _tombstone() -> None:
    op.create_table(
        "tombstone",
        sa.Column("ref", sa.String, primary_key=True),
    )


def _document() -> None:
    op.create_table(
        "document",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("audience", sa.String, nullable=False),
        sa.Column("location", sa.String, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("collection", sa.String, nullable=False),
        sa.Column("origin_id", sa.Integer),
        sa.Column("is_correction", sa.Boolean, nullable=False),
        sa.Column("added_by", sa.String, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("chunk_count", sa.Integer, nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("audience", "location"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_document_origin_id", "document", ["origin_id"])
    op.create_index("ix_document_source", "document", ["source"])


def _origin() -> None:
    op.create_table(
        "origin",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("location", sa.String, nullable=False),
        sa.Column("collection", sa.String, nullable=False),
        sa.Column("excluded", sa.JSON, nullable=False),
        sa.Column("synced_at", sa.DateTime(timezone=True)),
        sa.Column("problem", sa.String),
        sa.UniqueConstraint("location"),
        sqlite_autoincrement=True,
    )


def _indexmark() -> None:
    op.create_table(
        "indexmark",
        sa.Column("collection", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("revision", sa.Integer, nullable=False),
    )


def _beacon() -> None:
    op.create_table(
        "beacon",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("audience", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("embedding", sa.LargeBinary),
        sa.Column("embedding_model", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_beacon_owner", "beacon", ["owner"])


def _memory() -> None:
    op.create_table(
        "memory",
        sa.Column("id", BIG_ID, primary_key=True),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("audience", sa.String, nullable=False),
        sa.Column("shared", sa.Boolean, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("embedding", sa.LargeBinary),
        sa.Column("embedding_model", sa.String, nullable=False),
        sa.Column("speaker", sa.String, nullable=False),
        sa.Column("external_id", sa.String),
        sa.Column("conversation", sa.String, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("place_name", sa.String, nullable=False),
        sa.Column("category", sa.String),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("value", sa.String, nullable=False),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.Column("importance", sa.Float, nullable=False),
        sa.Column("confidence", sa.Float, nullable=False),
        sa.Column("use_count", sa.Integer, nullable=False),
        sa.Column("last_used_at", sa.DateTime(timezone=True)),
        sa.Column("superseded_at", sa.DateTime(timezone=True)),
        sa.Column("superseded_by", BIG_ID),
        sa.Column("pruned_at", sa.DateTime(timezone=True)),
        sa.Column("pinned", sa.Boolean, nullable=False),
        sa.Column("beacon_id", sa.Integer),
        sa.Column("anchor_ids", sa.JSON, nullable=False),
        sa.Column("awaits_consolidation", sa.Boolean, nullable=False),
        sa.Column("awaits_extraction", sa.Boolean, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.UniqueConstraint("owner", "external_id", name="uq_memory_owner_external_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_memory_awaits_extraction", "memory", ["awaits_extraction"])
    op.create_index("ix_memory_embedding_model", "memory", ["embedding_model"])
    op.create_index("ix_memory_owner_revision", "memory", ["owner", "revision"])


def _revision() -> None:
    op.create_table(
        "revision",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, nullable=False),
    )


def _chunk() -> None:
    op.create_table(
        "chunk",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("document_id", sa.Integer, sa.ForeignKey("document.id"), nullable=False),
        sa.Column("audience", sa.String, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("page", sa.Integer),
        sa.Column("heading", sa.String),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("embedding", sa.LargeBinary),
        sa.Column("embedding_model", sa.String, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_chunk_audience_revision", "chunk", ["audience", "revision"])
    op.create_index("ix_chunk_document_id", "chunk", ["document_id"])
    op.create_index("ix_chunk_embedding_model", "chunk", ["embedding_model"])
