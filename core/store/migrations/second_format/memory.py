"""Erasing in part, standing preferences, and consolidating only what changed."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("tombstone", sa.Column("rewritten_during", sa.JSON(none_as_null=True)))
    op.add_column(
        "memory", sa.Column("awaits_digest", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    op.create_index("ix_memory_pinned", "memory", ["owner", "pinned"])
    op.create_index("ix_memory_category", "memory", ["owner", "category"])
    op.create_index(
        "ix_memory_awaiting", "memory", ["kind", "awaits_digest", "awaits_consolidation"]
    )
