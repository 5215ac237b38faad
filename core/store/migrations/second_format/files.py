"""Documents remember which reader read them, and what it left out."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("document", sa.Column("reader", sa.String(), nullable=False, server_default=""))
    op.add_column("document", sa.Column("unread", sa.JSON(), nullable=False, server_default="[]"))
    op.execute("UPDATE document SET reader = 'first release' WHERE NOT is_correction")
