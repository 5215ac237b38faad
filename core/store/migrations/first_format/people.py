"""People, places, and the records that admins read."""

import sqlalchemy as sa
from alembic import op

from core.store.migrations.first_format import BIG_ID


def create_tables() -> None:
    _auditevent()
    _control()
    _parthealth()
    _linkguess()
    _linkrequest()
    _channel()
    _identity()


def _auditevent() -> None:
    op.create_table(
        "auditevent",
        sa.Column("id", BIG_ID, primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("actor", sa.String, nullable=False),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("audience", sa.String, nullable=False),
        sa.Column("subject", sa.String, nullable=False),
        sa.Column("detail", sa.String, nullable=False),
        sa.Column("work_id", BIG_ID),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_auditevent_at", "auditevent", ["at"])
    op.create_index("ix_auditevent_owner", "auditevent", ["owner"])
    op.create_index("ix_auditevent_work_id", "auditevent", ["work_id"])


def _control() -> None:
    op.create_table(
        "control",
        sa.Column("subject", sa.String, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("value", sa.String, nullable=False),
    )


def _parthealth() -> None:
    op.create_table(
        "parthealth",
        sa.Column("part", sa.String, primary_key=True),
        sa.Column("ok", sa.Boolean, nullable=False),
        sa.Column("detail", sa.String, nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
    )


def _linkguess() -> None:
    op.create_table(
        "linkguess",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("identity", sa.String, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("ix_linkguess_identity", "linkguess", ["identity"])


def _linkrequest() -> None:
    op.create_table(
        "linkrequest",
        sa.Column("issuer", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("claimant", sa.String),
        sa.Column("issuer_agrees", sa.Boolean, nullable=False),
        sa.Column("claimant_agrees", sa.Boolean, nullable=False),
    )
    op.create_index("ix_linkrequest_digest", "linkrequest", ["digest"])


def _channel() -> None:
    op.create_table(
        "channel",
        sa.Column("audience", sa.String, primary_key=True),
        sa.Column("platform", sa.String, nullable=False),
        sa.Column("space", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("visibility", sa.String, nullable=False),
        sa.Column("place", sa.JSON, nullable=False),
    )


def _identity() -> None:
    op.create_table(
        "identity",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("person", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("space", sa.String, nullable=False),
        sa.Column("timezone", sa.String),
        sa.Column("memory_paused", sa.Boolean, nullable=False),
        sa.Column("introduced_at", sa.DateTime(timezone=True)),
        sa.Column("left_at", sa.DateTime(timezone=True)),
        sa.Column("has_admin_role", sa.Boolean, nullable=False),
    )
    op.create_index("ix_identity_person", "identity", ["person"])
