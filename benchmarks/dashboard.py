"""Times each dashboard page with 100,000 turns stored.

Run with `python -m benchmarks.dashboard`. It fills a temporary SQLite file, or else the empty
database that CORVID_DATABASE_URL names. A time is the server's, from the request to the page's
last element; the browser's drawing is not in it.
"""

import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from sqlmodel import Session, SQLModel, insert, text
from streamlit.testing.v1 import AppTest

import dashboard
from core.app.services import Services
from core.search.embeddings import to_bytes
from core.settings import load_settings
from core.settings.search import DEFAULT_MODEL
from core.store.audit import AuditEvent
from core.store.documents import Document
from core.store.memories import Memory
from core.store.people import Identity
from core.store.turns import TurnEvent, TurnRecord
from core.store.work import Work
from core.types.events import AXES, ModelCalled

TURNS = 100_000
PEOPLE = 3_000
DAYS = 30
RUNS = 5

SENTENCES = " ".join(" ".join(topics.values()).split()).split(". ")
PAGES = {
    "Chat": ("chat", {}),
    "Overview, 7 days": ("overview", {}),
    "Overview, 30 days": ("overview", {"period": "30 days"}),
    "Overview, 30 days of one platform": ("overview", {"period": "30 days", "on": "discord"}),
    "Traces": ("traces", {}),
    "Traces, a search that reads every turn": ("traces", {"q": "zeppelin"}),
    "Traces, two rare filters": ("traces", {"errors": "true", "feedback": "Disliked"}),
    "One trace": ("traces", {"turn": f"{TURNS // 2:012x}"}),
    "Quality, 30 days": ("quality", {"period": "30 days"}),
    "Review queue, 30 days": ("quality", {"period": "30 days", "tab": "Review queue"}),
    "Unanswered": ("quality", {"tab": "Unanswered"}),
    "Memory": ("memory", {}),
    "Audit log": ("memory", {"tab": "Audit log"}),
    "Documents": ("documents", {}),
}

Row = tuple[type[SQLModel], dict[str, Any]]


def identity(number: int) -> str:
    return f"{'discord' if number % 3 else 'slack'}:{number}"


def turn(number: int, at: datetime, dice: random.Random) -> dict[str, Any]:
    person, scored = dice.randrange(PEOPLE), dice.random() < 0.7
    scores = {f"score_{axis}": dice.betavariate(6, 1.3) if scored else None for axis in AXES}
    return scores | {
        "id": f"{number:012x}",
        "created_at": at,
        "message_ref": f"message:{number}",
        "platform": identity(person).partition(":")[0],
        "identity": identity(person),
        "name": f"Member {person}",
        "private": dice.random() < 0.3,
        "place_name": "help",
        "question": dice.choice(SENTENCES)[:200],
        "answer": ". ".join(dice.choices(SENTENCES, k=4))[:600],
        "status": "failed" if dice.random() < 0.01 else "done",
        "decision": "needs_search",
        "tools": dice.choice(["", "", ",calculator,", ",web_search,web_reader,"]),
        "model": dice.choice(["large", "large", "small"]),
        "prompt_tokens": dice.randrange(200, 3000),
        "completion_tokens": dice.randrange(20, 400),
        "cost_usd": dice.random() / 2000,
        "latency_ms": dice.lognormvariate(7.2, 0.7),
        "score": statistics.fmean(scores.values()) if scored else None,
        "feedback": dice.choices([None, 1, -1], [90, 8, 2])[0],
    }


def rows(numbers: range, now: datetime, dice: random.Random) -> Iterator[Row]:
    """Each turn with a model call, its work, a memory and an audit entry."""
    for number in numbers:
        at = now - timedelta(days=DAYS) * (1 - number / TURNS)
        yield TurnRecord, (said := turn(number, at, dice))
        call = ModelCalled(purpose="answer", reply=said["answer"])
        yield TurnEvent, {"turn_id": said["id"], "data": call.model_dump_json()}
        times = {"created_at": at, "due_at": at, "finished_at": at}
        yield Work, {"kind": "turn", "status": "done", **times}
        own = {"owner": said["identity"], "audience": f"dm:{said['identity']}", "at": at}
        vector = np.random.default_rng(number).normal(size=384).astype(np.float32) / 384**0.5
        embedded = {"embedding": to_bytes(vector), "embedding_model": DEFAULT_MODEL}
        heard = {"text": said["question"], "external_id": said["message_ref"], **embedded}
        yield Memory, {"kind": "fact", **heard, **own}
        yield AuditEvent, {"action": "fact_added", "detail": said["question"], **own}
        if number < PEOPLE:
            account = identity(number)
            yield Identity, {"id": account, "person": account, "name": f"Member {number}"}
            names = dict.fromkeys(("location", "source", "title"), f"page-{number}.md")
            yield Document, {"audience": "team", "updated_at": at, **names}


def store(session: Session, some: Iterator[Row]) -> None:
    tables: dict[type[SQLModel], list[dict[str, Any]]] = {}
    for table, values in some:
        tables.setdefault(table, []).append(values)
    for table, batch in tables.items():
        session.connection().execute(insert(table), batch)


def fill(services: Services) -> None:
    if services.db.run(lambda session: session.scalar(text("SELECT count(*) FROM turn"))):
        raise SystemExit("That database holds turns. Name an empty one.")
    now, dice = services.clock.now(), random.Random(0)
    for start in range(0, TURNS, 5000):
        services.db.run(store, rows(range(start, start + 5000), now, dice))
    if not services.db.is_sqlite:  # as autovacuum would have, over a month
        with services.db.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as link:
            link.execute(text("VACUUM ANALYZE"))


def seconds_to_load(page: str, query: dict[str, str]) -> float:
    app = AppTest.from_file(Path(dashboard.__file__).with_name("app.py"), default_timeout=300)
    app.switch_page("views/chat.py").run()  # AppTest's own start is no part of a page
    app.switch_page(f"views/{page}.py")
    app.query_params.update(query)
    started = time.perf_counter()
    app.run()
    assert not app.exception, app.exception
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["CORVID_HOME"] = home
        fill(Services(load_settings()))
        print(f"{'Page':<42}{'first':>8}{'median':>9}")
        for name, (page, query) in PAGES.items():
            first, *later = (seconds_to_load(page, query) for _ in range(1 + RUNS))
            print(f"{name:<42}{first:>7.2f}s{statistics.median(later):>8.2f}s", flush=True)


if __name__ == "__main__":
    main()
