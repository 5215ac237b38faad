"""What one release stored must open in every later one."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from core.knowledge.search import search
from core.store import full_text, turns
from core.store.memories import Memory
from core.store.people import Identity
from core.store.restore import restore
from core.store.schema import METADATA
from core.store.turns import TurnRecord
from tests.servers.llm import prompt_text
from tests.stored import rows
from tests.waiting import until

FIRST_FORMAT = Path(__file__).parents[2] / "fixtures" / "format-0001.db"


def _is_declared(name, _kind, _parents):
    """The full-text index differs by database, so only its migration describes it."""
    return not (name or "").startswith(full_text.NAME)


def test_the_migrations_make_exactly_the_tables(services):
    with services.db.engine.connect() as connection:
        options = {"compare_type": True, "include_name": _is_declared}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, METADATA) == [], "a change of tables needs a migration"
        if services.db.is_sqlite:  # Alembic does not compare this, and batch mode can drop it
            counting = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
            assert set(connection.exec_driver_sql(counting).scalars()) == {
                table.name
                for table in METADATA.sorted_tables
                if table.dialect_options["sqlite"]["autoincrement"]
            }


@pytest.fixture
def _first_format(services, clock):
    clock.set(datetime(2026, 12, 1, 12, 10, tzinfo=UTC))  # just after it was made
    restore(services.settings, FIRST_FORMAT)


@pytest.mark.usefixtures("_first_format")
async def test_the_first_format_opens_whole(start, model, clock):
    model.fallback = "Bees."
    chat = await start()
    services = chat.services
    await chat.settle()
    assert [post.text for post in chat.posts] == ["Bees."]  # the turn that was queued
    assert "Keeps bees on the roof." in prompt_text(model.chat_requests[0])

    assert {one.id for one in rows(services, Identity)} == {"slack:ana", "slack:bo"}
    facts = {(fact.owner, fact.value) for fact in rows(services, Memory, Memory.kind == "fact")}
    assert facts == {("slack:ana", "bees"), ("slack:bo", "Ghent")}

    scope = (await services.directory.local()).scope
    [passage] = await search(services, scope, "When does the canteen open?")
    assert (passage.source, "at noon" in passage.text) == ("handbook.md", True)

    stored = rows(services, TurnRecord)
    traces = {turn.question: services.db.run(turns.events, turn.id) for turn in stored}
    assert [trace[-1].type for trace in traces.values()] == ["done"] * 4
    assert traces["Calculate 6 * 7"][-1].answer.tools_used == ["calculator"]

    clock.advance(days=1)
    await until(lambda: any("water the fern" in post.text for post in chat.posts))
