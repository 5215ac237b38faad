"""The dashboard's browsers, Chat and queued uploads, and what its review queue needs of a turn."""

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
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *_texts("mode", "draft", "note"),
        sa.Column("buttons", sa.JSON, nullable=False),
    )
    op.create_table(
        "chatfile",
        sa.Column("id", sa.String, primary_key=True),
        *_texts("turn_id"),
        sa.Column("position", sa.Integer, nullable=False),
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
        *_texts("name", "digest", "collection", "added_by"),
        sa.Column("data", sa.LargeBinary),
        *_texts("outcome", "problem"),
        sqlite_autoincrement=True,
    )
    _mark_turns()


def _mark_turns() -> None:
    for name in ("unsupported", "corrected"):
        column = sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column("turn", column)
    read_a_file = sa.text(
        "UPDATE turn SET unsupported = true WHERE NOT grounded AND (confidence IS NOT NULL OR "
        "EXISTS (SELECT 1 FROM turnevent WHERE turn_id = turn.id "
        "AND (data LIKE :document OR data LIKE :attachment)))"
    )
    kinds = {kind: f'%"kind": "{kind}"%' for kind in ("document", "attachment")}
    op.execute(read_a_file.bindparams(**kinds))
    op.execute(
        "UPDATE turn SET corrected = true WHERE id IN "
        "(SELECT substr(subject, 6) FROM auditevent WHERE action = 'corrected')"
    )


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.String, nullable=False) for name in names]
