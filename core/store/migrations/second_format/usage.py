"""Cached tokens in the usage ledger."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    for name in ("cached_tokens", "exempt_tokens"):
        op.add_column("usage", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
