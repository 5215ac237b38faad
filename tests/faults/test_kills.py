"""SIGKILL, again and again, under a stream of Discord and Slack messages."""

import asyncio
import os
import random
import re
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing

import pytest

from core.memory.recall.entries import SOURCE
from core.store import indexing
from core.store import turns as turns_store
from core.store.memories import Memory
from core.store.posts import Post
from core.store.reminders import Reminder
from core.store.turns import TurnRecord
from core.store.work import UNFINISHED, Work
from tests.faults.forked import Forked
from tests.faults.traffic import POISON, Traffic
from tests.servers.discord import EDIT, SEND
from tests.stored import rows
from tests.waiting import until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1800),
    pytest.mark.parametrize("database_url", ["sqlite"], indirect=True),
]

KILLS = int(os.environ.get("FAULT_KILLS", 50))
SEED = int(os.environ.get("FAULT_SEED", 1))
BACKLOG = 6  # the stream waits for a slow machine
WAITING = "work WHERE kind = 'turn' AND status IN ('queued', 'running')"
RUNNING = "key, worker FROM work WHERE status = 'running'"
MOMENTS = ["start", "discord edit", *["timer", "model", "discord post", "slack post"] * 2]


@pytest.fixture
def variables(environment, discord, slack, model, tmp_path):
    """Both platforms, and two tools installed as a package would install them."""
    (package := tmp_path / "plugins" / "pay-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: pay\nVersion: 1\n")
    points = "".join(f"{name} = tests.faults.traffic:{name}\n" for name in ("pay", "crash"))
    (package / "entry_points.txt").write_text(f"[corvid.tools]\n{points}")
    settings = {
        "PYTHONPATH": f"{environment['PYTHONPATH']}{os.pathsep}{package.parent}",
        "CORVID_LLM_BASE_URL": model.openai_url,
        "CORVID_LLM_MODEL": "test-model",
        "CORVID_LIMITS__MESSAGES_PER_MINUTE": "0",
        "CORVID_LIMITS__DAILY_TOKENS_PER_PERSON": "0",
    }
    others = {name: value for name, value in environment.items() if "GROQ" not in name}
    return others | discord.env | slack.environment | settings


class Killer:
    def __init__(self, corvid, traffic, discord, slack, chance):
        self.corvid, self.traffic, self.chance = corvid, traffic, chance
        self.discord, self.slack = discord, slack
        self.home = corvid.environment["CORVID_HOME"]

    async def kill_at(self, moment):
        if moment == "start":
            await asyncio.sleep(self.chance.uniform(0, 1))
        else:
            await self.corvid.ready()
            await until(lambda: count(self.home, WAITING) < BACKLOG, 240)
            await self._send_until(self._arm(moment), moment)
        self.corvid.kill()
        self.traffic.on_model_call, self.slack.on_post = lambda: None, lambda post: None
        await until(lambda: not (self.discord.gateway.connected or self.slack.link.is_connected))
        if self.chance.random() < 0.7:
            self.discord.nonces.clear()  # minutes pass

    def _arm(self, moment):
        """An event that is set when the moment has come."""
        due, skip = threading.Event(), self.chance.randrange(3)
        if moment.startswith("discord"):
            return self.discord.stall(SEND if moment == "discord post" else EDIT, skip).hit
        if moment == "slack post":
            posts = iter([False] * skip)
            self.slack.on_post = lambda _: next(posts, True) and (self.corvid.kill(), due.set())
        elif moment == "model":
            pause = self.chance.uniform(0, 0.08)  # about when tools run, and answers are saved
            self.traffic.on_model_call = lambda: threading.Timer(pause, due.set).start()
        else:
            threading.Timer(self.chance.uniform(0.1, 2), due.set).start()
        return due

    async def _send_until(self, due, moment):
        deadline = time.monotonic() + 120
        while not due.is_set():
            assert time.monotonic() < deadline, f"no {moment} came"
            if count(self.home, WAITING) < BACKLOG:
                self.traffic.send()
                self.traffic.send(*{"discord edit": ("discord", "slow")}.get(moment, ()))
            await asyncio.to_thread(due.wait, 0.8)


def unfinished(services):
    posting = Work.kind.in_(("turn", "command", "introduce"))
    return rows(services, Work, Work.status.in_(UNFINISHED), posting)


@pytest.fixture
def traffic(discord, slack, model, tmp_path):
    (ledger := tmp_path / "ledger").touch()
    traffic = Traffic(random.Random(SEED), discord, slack, ledger)
    model.fallback = traffic.answer
    return traffic


async def test_every_accepted_message_is_answered_exactly_once(
    variables, discord, slack, traffic, services, tmp_path
):
    chance, landed, struck = random.Random(SEED), Counter(), set()
    moments = chance.sample(MOMENTS * (KILLS // len(MOMENTS) + bool(KILLS % len(MOMENTS))), KILLS)
    with Forked(variables) as corvid:
        killer = Killer(corvid, traffic, discord, slack, chance)
        for moment in moments:
            await killer.kill_at(moment)
            landed.update(where_it_landed(services.settings.home) if moment != "start" else [])
            struck.update(select(services.settings.home, RUNNING))
            corvid.start()
        await corvid.ready()
        await until(lambda: slack.all_acked() and not unfinished(services), 300)
        assert "Traceback" not in corvid.output

    accepted = accepted_cases(services, traffic)
    set_aside = check_replies(services, traffic, accepted)
    print(f"{KILLS} kills {dict(landed)}: {len(accepted)} accepted, {len(set_aside)} set aside")
    check_side_effects(services, tmp_path / "ledger", accepted, set_aside)
    check_index(services)
    crashes = Counter(message_id(key) for key, _ in struck if key)
    answered_by = {n: message_id(turn.message_ref) for n, turn in answering_turns(services).items()}
    for case in (case for case in accepted if case.number in set_aside):
        assert crashes[answered_by.get(case.number, case.id)] >= 3
    assert landed["mid-turn"] >= KILLS * 0.6
    assert landed["before a post's response"] >= KILLS * 0.3


async def test_a_message_that_kills_the_process_is_set_aside_after_three_crashes(
    variables, slack, traffic, services
):
    crashes = 0
    with Forked(variables) as corvid:
        await corvid.ready()
        for kind in ("slow", "slow", POISON):
            poison = traffic.send("slack", kind)
        while not any("Sorry" in text for text in traffic.texts()):
            if corvid.process.poll() is not None:
                assert (crashes := crashes + 1) <= 3
                await until(lambda: not slack.link.is_connected)
                corvid.start()
            elif slack.all_acked() and count(services.settings.home, WAITING) < BACKLOG:
                traffic.send("slack", "slow")
            await asyncio.sleep(0.2)
        await until(lambda: slack.all_acked() and not unfinished(services), 300)
    assert crashes == 3
    assert check_replies(services, traffic, traffic.cases) == {poison.number}


def where_it_landed(home):
    places = {
        "mid-turn": "work WHERE kind = 'turn' AND status = 'running'",
        "before a post's response": "post WHERE message_id IS NULL",
    }
    return [name for name, among in places.items() if count(home, among)]


def count(home, among):
    return select(home, f"count(*) FROM {among}")[0][0]


def select(home, what):
    """Read-only, so that it is Corvid that folds the log into the database."""
    with closing(sqlite3.connect(f"file:{home}/corvid.db?mode=ro", uri=True)) as db:
        return db.execute(f"SELECT {what}").fetchall()


def message_id(work_key):
    return work_key.rpartition(":")[2]


def accepted_cases(services, traffic):
    """Slack sends an event until it is acknowledged. Discord's is lost unless it was committed."""
    stored = {message_id(row.key) for row in rows(services, Work) if row.key}
    accepted = [case for case in traffic.cases if case.id in stored]
    assert all(case in accepted for case in traffic.cases if case.platform == "slack")
    return accepted


def answering_turns(services):
    """By case number. One that waited with later messages is answered by the last of them."""
    turns, last = {}, {}
    for turn in sorted(rows(services, TurnRecord), key=lambda turn: -turn.work_id):
        last[turn.conversation] = turn if turn.answer else last[turn.conversation]
        turns[number_in(turn.question)] = last[turn.conversation]
    return turns


def check_replies(services, traffic, accepted):
    """Returns the numbers of the cases that got an apology."""
    seen, texts, set_aside = traffic.words_seen(), traffic.texts(), set()
    turns = answering_turns(services)
    assert len(turns) == len(rows(services, TurnRecord))
    jobs = {message_id(row.key): row for row in rows(services, Work) if row.key}
    for case in accepted:
        if case.kind == "command":
            reply = rf"case {case.number}\b|work-{jobs[case.id].id}\b"
            [text] = [text for text in texts if re.search(reply, text)]
            set_aside |= {case.number} if text.startswith("Sorry") else set()
        elif (turn := turns[case.number]).error == "It crashed.":
            set_aside.add(case.number)
            assert (sum(turn.id in text for text in texts), seen[case.number]) == (1, []), case
        else:
            assert seen[case.number] == case.words, case
    # The journal knows every post, and only a whole answer has buttons.
    assert len(texts) == len(rows(services, Post))
    answered = {turn.id for number, turn in turns.items() if number not in set_aside}
    whole = sum("Why?" in post.buttons for post in traffic.posts())
    assert len(answered) <= whole <= len({turn.id for turn in turns.values()})
    return set_aside


def check_side_effects(services, ledger, accepted, set_aside):
    done = Counter(map(int, ledger.read_text().split()))
    done.update(number_in(reminder.text) for reminder in rows(services, Reminder))
    asked = {case.number for case in accepted if case.kind in ("payment", "reminder", "command")}
    assert set(done.values()) == {1}
    assert done.keys() <= asked
    # One that a kill interrupted is reported, and not tried again.
    for number in asked - done.keys() - set_aside:
        turn = answering_turns(services)[number]
        events = services.db.run(turns_store.events, turn.id)
        errors = [event.error for event in events if event.type == "tool_finished"]
        assert any("not repeated" in str(error) for error in errors), (number, errors)


def check_index(services):
    stored = rows(services, Memory)
    said = Counter(memory.external_id for memory in stored if memory.kind == "message")
    assert set(said.values()) == {1}
    for partition in services.index.open(SOURCE, {memory.owner for memory in stored}):
        own = {memory.id for memory in stored if memory.owner == partition.name}
        anything = services.embedder.embed_sync(["case"])[0]
        assert partition.entries.keys() == own
        assert all(services.index.closeness([partition], list(own), anything) > -1)  # none is NaN
    assert services.db.run(indexing.count_not_embedded_by, services.embedder.name) == 0
    with services.db.engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


def number_in(text):
    return int(re.search(r"case (\d+)", text)[1])
