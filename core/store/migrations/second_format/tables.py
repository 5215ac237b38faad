"""Sheets as tables, and files that go back with an answer."""

import sqlalchemy as sa
from alembic import op

_BIG_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "storedtable",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("owner", sa.String(), nullable=False, index=True),
        sa.Column("document_id", sa.Integer(), index=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("full_name", sa.String(), nullable=False),
        sa.Column("row_count", sa.Integer(), nullable=False),
        sa.Column("terms", sa.String(), nullable=False),
        sa.Column("columns", sa.String(), nullable=False),
        sa.Column("details", sa.String(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("doubts", sa.JSON(), nullable=False),
        sa.Column("data", sa.LargeBinary()),
        sqlite_autoincrement=True,
    )
    # The first release kept only a CSV file's text. A row with no name has it rebuilt from that.
    op.execute(
        "INSERT INTO storedtable (owner, document_id, name, full_name, row_count, terms, "
        "\"columns\", details, notes, doubts) SELECT 'document:' || id, id, '', '', 0, '', "
        "'', '', '[]', '{}' FROM document WHERE NOT is_correction "
        "AND lower(substr(title, length(title) - 3)) IN ('.csv', '.tsv')"
    )
    op.execute(
        "INSERT INTO derivation (source, child) "
        "SELECT owner, 'sheet:' || document_id FROM storedtable"
    )
    op.create_table(
        "returnedfile",
        sa.Column("id", _BIG_ID, primary_key=True),
        sa.Column("turn_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.UniqueConstraint("turn_id", "name", name="uq_returnedfile_turn_id_name"),
    )
