"""A full disk, a locked or damaged database, and servers that are away."""

import asyncio
import resource
import sqlite3
from contextlib import closing, contextmanager

import httpx
import psutil
import pytest
from sqlalchemy import event

from core.base.errors import CorvidError
from core.chat.turns import watching
from core.store import engine
from core.store.database import DatabaseUnavailable
from core.types.messages import Message
from tests.bots.slack.helpers import answer
from tests.conftest import CLOSED_PORT
from tests.process import Running
from tests.servers.llm import Reply, prompt_text
from tests.stored import damage, note, notes, sql
from tests.waiting import until

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

CANNOT = "can't take messages"
LONG = "This needs new pages. " * 170


class Disk:
    """Once it is full, rows still change in place, but the database cannot grow."""

    def __init__(self, services):
        self.is_full = False
        event.listen(services.db.engine, "checkout", self._limit)

    def _limit(self, connection, *_):
        connection.execute(f"PRAGMA max_page_count={1 if self.is_full else 10**9}")


@contextmanager
def locked(services):
    with closing(sqlite3.connect(services.settings.home / "corvid.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("key", [None, "a key"])
async def test_a_full_disk_is_said_and_ends_with_no_restart(start, key):
    chat = await start(encryption_key=key)
    (disk := Disk(chat.services)).is_full = True
    assert CANNOT in (await chat.say("ana", LONG)).text
    with pytest.raises(DatabaseUnavailable, match=r"disk .* is full"):
        await chat.assistant.ask(Message.direct(LONG, "ana", "api"))
    disk.is_full = False
    assert (await chat.say("ana", LONG)).text == "Hello."
    assert len(chat.posts) == 2


async def test_a_turn_outlasts_a_full_disk_without_asking_the_model_again(chat, model):
    disk = Disk(chat.services)

    def fill_the_disk(_):
        disk.is_full = True
        return "Worth the wait. " * 100

    model.queue(fill_the_disk)
    await chat.send("ana", LONG)
    for _ in range(3):
        known = chat.services.db.last_fault
        await until(lambda known=known: chat.services.db.last_fault is not known)
    disk.is_full = False
    await chat.settle()
    assert [post.text.count("Worth") for post in chat.posts] == [100]
    assert len(model.chat_requests) == 1
    assert chat.last_turn.status == "done"


async def test_a_caller_who_waits_is_told_of_a_lasting_outage(assistant, model, monkeypatch):
    monkeypatch.setattr(watching, "_POLL_SECONDS", 1.5)
    disk = Disk(assistant.services)
    model.queue(lambda _: setattr(disk, "is_full", True) or Reply(LONG))
    with pytest.raises(DatabaseUnavailable, match="is full"):
        await assistant.ask(Message.direct(LONG, "ana", "api"))


async def test_a_locked_database_is_said_to_all_who_wait_at_once(start, monkeypatch):
    monkeypatch.setattr(engine, "LOCK_SECONDS", 0.5)
    chat, waits = await start(), []
    event.listen(chat.services.db.engine, "handle_error", waits.append)
    with locked(chat.services):
        await asyncio.gather(*(chat.send(f"person{n}", "hi") for n in range(20)))
        assert "locked" in str(chat.services.db.last_fault)
    assert [CANNOT in post.text for post in chat.posts] == [True] * 20
    assert len(waits) < 5
    assert (await chat.say("ana", "hi")).text == "Hello."


async def test_a_follow_up_that_cannot_be_stored_is_not_met_with_silence(chat):
    thread = chat.thread(chat.channel("general"))
    await chat.say("ana", "hi", thread)
    Disk(chat.services).is_full = True
    await chat.send("ana", LONG, thread, called=False)
    assert any(CANNOT in post.text for post in chat.posts)


@pytest.mark.slow
async def test_a_running_corvid_that_cannot_write_says_so_everywhere(
    environment, discord, slack, tmp_path
):
    ada = discord.add_user("Ada")
    with Running(environment | discord.env | slack.environment) as corvid:
        await corvid.ready()
        await corvid.ask("I keep bees")
        process = psutil.Process(corvid.process.pid)
        process.rlimit(resource.RLIMIT_FSIZE, (1024, resource.RLIM_INFINITY))

        with pytest.raises(httpx.HTTPStatusError) as refused:
            await corvid.ask("hello")
        assert refused.value.response.status_code == 503
        assert "disk is full" in refused.value.response.json()["detail"]
        discord.mention(ada, discord.general, "hello")
        slack.mention("UADA", "CGENERAL", "hello")
        await until(lambda: discord.replies(discord.general) and slack.posts)

        async def database_is_down():
            return (await corvid.health())["parts"]["database"] == "down"

        await until(database_is_down)
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        await corvid.ready()
        assert [CANNOT in post.text for post in discord.replies(discord.general)] == [True]
        assert [CANNOT in post.text for post in slack.posts] == [True]
        await answer(slack, "CGENERAL", slack.mention("UADA", "CGENERAL", "hello again"))
        assert (await corvid.ask("Do I keep bees?"))["response"] == "Hello."
        assert "Traceback" not in corvid.output
    assert sql(tmp_path / "home" / "corvid.db", "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize(
    ("harm", "told"),
    [
        (lambda file: file.write_text("Dear diary, " * 50), "not a Corvid database"),
        (lambda file: file.write_bytes(file.read_bytes()[:20_000]), "damaged"),
        (damage, "damaged"),
    ],
)
async def test_a_damaged_file_is_named_and_left_alone(services, make_services, harm, told):
    note(services, *["bees " * 1000] * 200)
    await services.aclose()
    harm(file := services.settings.home / "corvid.db")
    before = file.read_bytes()
    with pytest.raises(CorvidError, match=told):
        notes(make_services())
    assert file.read_bytes() == before


@pytest.mark.slow
def test_the_command_line_names_the_cause_in_one_line(corvid, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "corvid.db").write_text("Dear diary, " * 50)
    away = {"CORVID_DATABASE_URL": "postgresql://corvid:hunter22@127.0.0.1:9/corvid"}
    for variables, cause in [({}, "not a Corvid database"), (away, "database is unavailable")]:
        for command in (["ask", "hi"], ["backup"]):
            failed = corvid(*command, env=variables)
            assert (failed.returncode, failed.stderr.count("\n")) == (1, 1), failed.stderr
            assert cause in failed.stderr
            assert "hunter22" not in failed.stderr


async def test_with_qdrant_away_a_turn_recalls_by_keywords(start, model):
    chat = await start(qdrant_url=CLOSED_PORT)
    await chat.say("ana", "My locker code is 4417", chat.channel("general"))
    await chat.say("ana", "What is my locker code?")
    assert chat.last_turn.answer == "Hello."
    assert "4417" in prompt_text(model.chat_requests[-1])
