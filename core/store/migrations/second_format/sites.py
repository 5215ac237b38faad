"""Sites that were added away from the host."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    public_only = sa.Column("public_only", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("origin", public_only)
