"""Work, and the journals that make running it again safe."""

import sqlalchemy as sa
from alembic import op

from core.store.migrations.first_format import BIG_ID


def create_tables() -> None:
    _journalentry()
    _notice()
    _post()
    _reminder()
    _work()


def _journalentry() -> None:
    op.create_table(
        "journalentry",
        sa.Column("turn_id", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("stage", sa.String, nullable=False),
        sa.Column("result", sa.JSON, nullable=False),
        sa.Column("lapses_at", sa.DateTime(timezone=True)),
    )


def _notice() -> None:
    op.create_table(
        "notice",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("identity", sa.String, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_notice_identity", "notice", ["identity"])


def _post() -> None:
    op.create_table(
        "post",
        sa.Column("id", BIG_ID, primary_key=True),
        sa.Column("reply_key", sa.String, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("message_id", sa.String),
        sa.Column("sent", sa.JSON, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("reply_key", "position", name="uq_post_reply_key_position"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_post_created_at", "post", ["created_at"])
    op.create_index("ix_post_message_id", "post", ["message_id"])


def _reminder() -> None:
    op.create_table(
        "reminder",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("audience", sa.String, nullable=False),
        sa.Column("sender", sa.JSON, nullable=False),
        sa.Column("address", sa.JSON, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("is_prompt", sa.Boolean, nullable=False),
        sa.Column("schedule", sa.JSON),
        sa.Column("timezone", sa.String, nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("failure", sa.String),
        sa.UniqueConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_reminder_owner", "reminder", ["owner"])


def _work() -> None:
    op.create_table(
        "work",
        sa.Column("id", BIG_ID, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("key", sa.String),
        sa.Column("order_key", sa.String),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("state", sa.JSON, nullable=False),
        sa.Column("result", sa.JSON, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("worker", sa.String),
        sa.Column("stop_asked", sa.Boolean, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.UniqueConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_work_kind", "work", ["kind", "status"])
    op.create_index("ix_work_order", "work", ["order_key", "status"])
    op.create_index("ix_work_owner", "work", ["owner", "created_at"])
    op.create_index("ix_work_status_due", "work", ["status", "due_at"])
