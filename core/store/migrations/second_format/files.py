"""Documents remember which reader read them, and what it left out. Scans wait for OCR."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("document", sa.Column("reader", sa.String(), nullable=False, server_default=""))
    op.add_column("document", sa.Column("unread", sa.JSON(), nullable=False, server_default="[]"))
    op.execute("UPDATE document SET reader = 'first release' WHERE NOT is_correction")
    op.create_table(
        "scan",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("document_id", sa.Integer(), nullable=False, index=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("pages", sa.Integer(), nullable=False),
        sa.Column("pages_read", sa.Integer(), nullable=False),
        sa.Column("address", sa.JSON()),
        sqlite_autoincrement=True,
    )
