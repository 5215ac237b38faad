"""Where chat messages lie, so that what changed while Corvid was stopped can be found."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

_TURN = sa.table(
    "turn",
    sa.column("platform", sa.String),
    sa.column("message_ref", sa.String),
    sa.column("identity", sa.String),
    sa.column("address", sa.JSON),
    sa.column("created_at", sa.DateTime(timezone=True)),
)
_CONTROL = sa.table("control", sa.column("subject"), sa.column("name"), sa.column("value"))


def upgrade() -> None:
    table = op.create_table(
        "seen_message",
        sa.Column("ref", sa.String, primary_key=True),
        sa.Column("platform", sa.String, nullable=False),
        sa.Column("location", sa.String, nullable=False),
        sa.Column("place", sa.JSON, nullable=False),
        sa.Column("author", sa.String, nullable=False),
        sa.Column("sent_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("as_of", sa.DateTime(timezone=True), nullable=False),
        sa.Column("doubts", sa.Integer, nullable=False),
    )
    op.create_index("ix_seen_message_location", "seen_message", ["location", "sent_at"])
    op.create_index("ix_seen_message_doubts", "seen_message", ["doubts"])
    for platform in ("discord", "slack"):
        _fill(table, platform)


def _fill(table: sa.Table, platform: str) -> None:
    """From the turns that are still kept. Up to the last of them, Corvid was listening."""
    turns = op.get_bind().execute(sa.select(_TURN).where(_TURN.c.platform == platform)).all()
    if not turns:
        return
    last: datetime = max(turn.created_at for turn in turns)
    last = last if last.tzinfo else last.replace(tzinfo=UTC)
    rows = {turn.message_ref: _row(turn, last) for turn in turns}
    op.bulk_insert(table, [row for row in rows.values() if row])
    op.bulk_insert(
        _CONTROL, [{"subject": platform, "name": "heard_until", "value": last.isoformat()}]
    )


def _row(turn: sa.Row[Any], as_of: datetime) -> dict[str, Any] | None:
    """None for a slash command or a saved prompt, whose id is no message's."""
    message_id = turn.message_ref.rpartition(":")[2]
    place = turn.address.get("place", {}) | {"name": ""}
    if not message_id or message_id not in (turn.address.get("reply_to"), place.get("thread")):
        return None
    if message_id == place["thread"]:
        place["thread"] = ""
    return {
        "ref": turn.message_ref,
        "platform": turn.platform,
        "location": f"{turn.platform}:{place['channel']}/{place['thread']}",
        "place": place,
        "author": turn.identity,
        "sent_at": turn.created_at,
        "as_of": as_of,
        "doubts": 0,
    }
