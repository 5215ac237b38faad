"""What the first release stored, on today's pages."""

import json

from sqlalchemy import MetaData

from core.admin.insight import conversations, export, quality
from core.admin.insight.turns import Filters
from core.admin.insight.viewer import Viewer
from core.store.audit import AuditEvent
from core.store.engine import open_engine
from core.store.migrations import migrate
from core.store.turns import TurnRecord
from core.types.messages import Message


def test_old_turns_are_queued_exported_and_listed_in_chat(services):
    now = services.clock.now()
    asked = {
        "created_at": now,
        "platform": "dashboard",
        "identity": "dashboard:admin",
        "conversation": "dm:dashboard:admin",
        "address": Message.direct("", "admin", "dashboard").address.model_dump(),
        "question": "How many days?",
        "answer": "31 days.",
        "status": "done",
        "grounded": False,
    }
    events = {
        "document": {"type": "recalled", "evidence": [{"kind": "document", "text": "28"}]},
        "memory": {"type": "recalled", "evidence": [{"kind": "memory", "text": "bees"}]},
        "corrected": {"type": "done", "answer": {"response": "28 days."}},
    }
    services.settings.home.mkdir(exist_ok=True)
    engine, first = open_engine(services.settings), MetaData()
    with engine.connect() as connection:
        migrate(connection, "0001")
        first.reflect(connection)

        def add(table, row):
            known = {name: row[name] for name in row.keys() & first.tables[table].c.keys()}
            connection.execute(first.tables[table].insert(), known)

        for name, event in events.items():
            add("turn", TurnRecord(id=name, **asked).model_dump())
            add("turnevent", {"turn_id": name, "data": json.dumps(event)})
        noted = AuditEvent(at=now, action="corrected", subject="turn:corrected")
        add("auditevent", noted.model_dump(exclude={"id"}))
        connection.commit()
    engine.dispose()

    viewer = Viewer(services)
    queue = services.db.run(quality.review_queue, viewer, Filters())
    assert [row.turn.id for row in queue.rows] == ["document"]
    [row] = json.loads(export.turns_as(viewer, Filters(id="corrected"), "json"))
    assert (row["answer"], row["correction"]) == ("28 days.", "31 days.")
    [earlier] = services.db.run(conversations.latest, viewer, 10)
    assert len(services.db.run(conversations.exchanges, viewer, earlier.id, 10)) == 3
