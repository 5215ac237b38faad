"""The first format."""

from core.store.migrations.first_format import knowledge, people, turns, work

revision = "0001"
down_revision = None


def upgrade() -> None:
    for area in (knowledge, people, turns, work):
        area.create_tables()
