"""Running totals for metrics."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "counter",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("labels", sa.String, primary_key=True),
        sa.Column("value", sa.Float, nullable=False),
    )
