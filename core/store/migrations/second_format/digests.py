"""A repeating prompt remembers when it last ran."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("reminder", sa.Column("ran_at", sa.DateTime(timezone=True), nullable=True))
