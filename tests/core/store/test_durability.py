"""What a promise rests on reaches the disk before it is acted on."""

import pytest
from sqlalchemy import event

from tests.learning import LearningChat
from tests.servers.llm import call

FULL = 2


@pytest.fixture
def writes(assistant):
    """Each statement that wrote, and whether its commit waited for the disk."""
    if not assistant.services.db.is_sqlite:
        pytest.skip("PostgreSQL syncs every commit.")
    seen = []

    @event.listens_for(assistant.services.db.engine, "before_cursor_execute")
    def note(connection, cursor, statement, *_):
        if not statement.startswith(("SELECT", "PRAGMA")):
            [level] = cursor.connection.execute("PRAGMA synchronous").fetchone()
            seen.append((statement, level == FULL))

    return seen


async def test_messages_journals_and_erasures_are_synced(assistant, model, writes):
    chat = LearningChat(assistant, model)
    model.queue(call("more_tools", need="calculator"), call("calculator", expression="2+2"))
    await chat.say("ana", "I keep bees in two hives and two boxes.")
    await chat.command("ana", "remind", "tomorrow at 9 buy jars")
    await chat.command("ana", "forget", "bees")
    for table in ("turn", "post", "journalentry", "reminder", "tombstone"):
        assert {synced for sql, synced in writes if f"INSERT INTO {table} " in sql} == {True}, table


async def test_a_plain_turn_waits_for_the_disk_only_to_accept_and_to_post(assistant, model, writes):
    await LearningChat(assistant, model).say("ana", "I keep bees.")
    unsynced = " ".join(sql for sql, synced in writes if not synced)
    assert "INSERT INTO usage " in unsynced
    assert "INSERT INTO turnevent " in unsynced
