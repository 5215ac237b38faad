"""Indexed channels, their messages, and the reading that is still to do."""

import sqlalchemy as sa
from alembic import op

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "indexed_channel",
        sa.Column("audience", sa.String(), primary_key=True),
        sa.Column("platform", sa.String(), nullable=False),
        sa.Column("place", sa.JSON(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("since", _TIME, nullable=False),
        sa.Column("export", sa.String(), nullable=False),
        sa.Column("exported_open", sa.Boolean(), nullable=False),
        sa.Column("problem", sa.String(), nullable=False),
    )
    texts = ("audience", "unit", "thread", "author", "name", "text", "link", "files")
    op.create_table(
        "indexed_message",
        sa.Column("ref", sa.String(), primary_key=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in texts),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("sent_at", _TIME, nullable=False),
        sa.Column("changed_at", _TIME, nullable=False),
    )
    op.create_index("ix_indexed_message_unit", "indexed_message", ["audience", "unit"])
    op.create_index("ix_indexed_message_time", "indexed_message", ["audience", "sent_at"])
    op.create_index("ix_indexed_message_author", "indexed_message", ["author"])
    keys = ("audience", "kind", "thread", "cursor")
    op.create_table(
        "pending_read",
        *(sa.Column(name, sa.String(), primary_key=True) for name in keys),
        sa.Column("at", _TIME, nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("file", sa.JSON(), nullable=False),
    )
    op.create_index("ix_pending_read_at", "pending_read", ["at"])
