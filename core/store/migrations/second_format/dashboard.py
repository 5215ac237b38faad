"""The dashboard's browsers, its Chat, and its queued uploads."""

import sqlalchemy as sa
from alembic import op

from core.store.migrations.first_format import BIG_ID


def upgrade() -> None:
    op.create_table(
        "browser",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("digest", sa.String, nullable=False, unique=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "chatturn",
        sa.Column("turn_id", sa.String, primary_key=True),
        *_texts("mode", "text", "note"),
        sa.Column("buttons", sa.JSON, nullable=False),
    )
    op.create_table(
        "chatfile",
        sa.Column("id", sa.String, primary_key=True),
        *_texts("turn_id"),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_reply", sa.Boolean, nullable=False),
        *_texts("name", "media_type"),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_index("ix_chatfile_turn_id", "chatfile", ["turn_id"])
    op.create_table(
        "upload",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("work_id", BIG_ID),
        *_texts("name", "collection", "added_by"),
        sa.Column("data", sa.LargeBinary),
        sa.Column("progress", sa.Float, nullable=False),
        *_texts("outcome", "problem"),
        sqlite_autoincrement=True,
    )


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.String, nullable=False) for name in names]
