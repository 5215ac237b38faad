"""Conversations keep their quotes, tool calls and running summaries."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "turncontext",
        sa.Column("turn_id", sa.String(), primary_key=True),
        sa.Column("kept", sa.JSON(), nullable=False),
    )
    op.create_table(
        "conversationsummary",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("conversation", sa.String(), nullable=False, index=True),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_turn_id", sa.String(), nullable=False, index=True),
        sa.Column("text", sa.String(), nullable=False),
    )
    defaults = {"kind": "file", "source": "", "preview": "", "problem": "", "notes": ""}
    for name, value in defaults.items():
        column = sa.Column(name, sa.String(), nullable=False, server_default=value)
        op.add_column("attachedtext", column)
    op.add_column(
        "attachedtext", sa.Column("lasting", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    # So that erasing a turn reaches the later ones that read its file.
    op.execute(
        "INSERT INTO derivation (source, child) SELECT 'turn:' || turn_id,"
        " 'attachment:' || turn_id || ':' || CAST(\"position\" AS TEXT) FROM attachedtext"
    )
