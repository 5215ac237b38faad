"""Several processes on one PostgreSQL database. Each `Services` here shares nothing else."""

import asyncio
import threading
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
from sqlalchemy import text
from sqlmodel import select

from core.app.assistant import Assistant
from core.chat.intake.limits import TooMany
from core.plugin.tool import tool
from core.store import controls, usage, work
from core.store.sharing import advisory_lock
from core.store.work import Work
from core.types.messages import Message
from core.types.outlet import Reply as Text
from core.work.dispatcher import MAX_PER_OWNER
from core.work.job import JobKind
from core.work.schedule import enqueue_periodic
from tests.chat import Chat
from tests.servers.llm import Reply, call
from tests.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def database_url(postgres_url):
    return postgres_url


@pytest.fixture
async def fleet(make_services, tmp_path):
    """A chat whose own process answers nothing, with two `workers` that do."""
    async with AsyncExitStack() as stack:

        async def start(takes, name, **settings):
            services = make_services(home=tmp_path / name, **settings)
            assistant = await stack.enter_async_context(Assistant(services).running(takes))
            await until(lambda: services.health.is_ready)
            return assistant

        async def start_all(**settings):
            chat = Chat(await start("none", "door", **settings))
            chat.workers = [(await start("all", name, **settings)).services for name in "ab"]
            for worker in chat.workers:
                worker.outlets[chat.platform] = chat
            return chat

        yield start_all


def register(chat, run):
    for services in (chat.services, *chat.workers):
        services.work.kinds["chore"] = JobKind("chore", run, background=False)


def chores(chat):
    rows = select(Work).where(Work.kind == "chore").order_by(Work.id)
    return chat.services.db.run(lambda session: session.exec(rows).all())


async def all_done(chat):
    await until(lambda: all(row.status == "done" for row in chores(chat)))


async def test_both_workers_share_the_work_and_the_door_takes_none(fleet):
    chat, ran_on = await fleet(), []

    async def chore(job):
        ran_on.append(job.queue)

    register(chat, chore)
    for person in range(60):
        await chat.services.work.enqueue("chore", {}, owner=str(person))
    await all_done(chat)
    assert (len(ran_on), set(ran_on)) == (60, {worker.work for worker in chat.workers})


async def test_one_persons_share_is_counted_across_workers(fleet):
    chat, go_on = await fleet(), asyncio.Event()

    async def chore(job):
        if job.owner == "flooder":
            await go_on.wait()

    register(chat, chore)
    for owner in ["flooder"] * 20 + ["ana"]:
        await chat.services.work.enqueue("chore", {}, owner=owner)
    expected = ["running"] * MAX_PER_OWNER + ["queued"] * (20 - MAX_PER_OWNER) + ["done"]
    await until(lambda: [row.status for row in chores(chat)] == expected)
    go_on.set()
    await all_done(chat)


async def test_work_of_one_line_is_committed_in_the_order_of_its_ids(services):
    waits = text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    loop, now = asyncio.get_running_loop(), services.clock.now()

    def add_slowly(session):
        work.add(session, "chore", {}, now, order="line")
        later = services.work.enqueue("chore", {}, order="line")
        second = asyncio.run_coroutine_threadsafe(later, loop)
        while not (second.done() or session.scalar(waits)):
            pass
        return second, second.done()

    second, overtook = await services.db.call(add_slowly)
    assert (overtook, await asyncio.wrap_future(second)) == (False, 2)


async def test_scheduled_job_and_reminder_each_run_once(fleet, clock):
    chat, runs = await fleet(), []

    async def chore(job):
        runs.append(job.id)

    register(chat, chore)
    week = timedelta(weeks=1)
    await asyncio.gather(*(enqueue_periodic(one.work, "chore", week) for one in chat.workers * 3))
    await chat.command("ana", "remind", "in 10 minutes to water the fern")
    clock.advance(minutes=11)
    await until(lambda: not chat.services.db.run(work.unfinished, "reminder"))
    await all_done(chat)
    assert len(runs) == 1
    assert [post.text for post in chat.posts[1:]] == ["⏰ Reminder: water the fern"]


async def test_rate_limit_holds_for_messages_that_arrive_together(make_services):
    doors = [make_services(limits={"messages_per_minute": 3}) for _ in range(3)]
    messages = ((door, Message.direct("hi", "ana", "api")) for door in doors * 8)
    taking = (door.queue_turn(message) for door, message in messages)
    outcomes = await asyncio.gather(*taking, return_exceptions=True)
    assert sorted(map(type, outcomes), key=str) == [TooMany] * 21 + [str] * 3


async def test_budget_counts_what_every_worker_spent(fleet, model):
    chat = await fleet(limits={"daily_tokens_per_person": 1})
    people = [f"person{number}" for number in range(8)]
    await asyncio.gather(*(chat.send(person, "hi") for person in people))
    await chat.settle()
    spent = await chat.services.budget.spent([f"slack:{person}" for person in people])
    assert spent == await chat.services.budget.spent([usage.EVERYONE]) > 0
    for person in people:
        assert "used your tokens" in (await chat.say(person, "hi")).text
    assert len(model.chat_requests) == len(people)


async def test_stop_reaches_the_worker_that_runs_the_turn(fleet, model):
    chat = await fleet()
    model.queue(Reply("Never.", delay=600))
    await chat.send("ana", "hi")
    await until(lambda: model.chat_requests)
    await chat.command("ana", "stop")
    assert chat.last_turn.status == "stopped"


async def test_deleting_a_message_ends_its_turn_and_frees_the_conversation(fleet, model):
    chat = await fleet()
    model.queue(Reply("Never.", delay=600))
    message = await chat.send("ana", "hi")
    await until(lambda: model.chat_requests)
    await chat.assistant.message_deleted(message.place, message.id)
    await until(lambda: chat.turn_of(message).latency_ms)
    assert (await chat.say("ana", "hi")).text == "Hello."


async def test_approved_tool_runs_once_on_whichever_worker(fleet, model):
    chat = await fleet(
        llm={"groq_api_key": None, "base_url": model.openai_url, "model": "test-model"}
    )
    launched = []

    @tool(side_effects=True, needs_approval=True)
    def launch(name: str) -> str:
        """Launch a kite."""
        launched.append(name)
        return "It is up."

    for worker in chat.workers:
        worker.tools.add(launch)
    model.queue(call("launch", name="red"))
    request = await chat.say("ana", "Launch it")
    assert launched == []
    await chat.press("ana", request, "Approve")
    assert (launched, chat.last_turn.status) == (["red"], "done")


async def test_caller_gets_a_workers_answer_and_notices_without_polling(fleet, monkeypatch):
    monkeypatch.setattr("core.chat.turns.watching._POLL_SECONDS", 3600)
    chat, message = await fleet(), Message.direct("hi", "ana", "api")
    await chat.workers[0].delivery.send(message.address, Text("Tea time."), "a reminder")
    answer = await asyncio.wait_for(chat.assistant.ask(message), 120)
    assert (answer.response, answer.notices) == ("Hello.", ["Tea time."])


async def test_short_command_answers_its_own_question(fleet, make_services):
    await fleet()
    async with Assistant(make_services()).running("own") as assistant:
        events = [event async for event in assistant.respond(Message.direct("hi", "ana", "api"))]
    # Only the process that runs a turn sees its text as it is written.
    assert "TextDelta" in {type(event).__name__ for event in events}


async def test_workers_hear_that_someone_left_a_channel(fleet, clock, monkeypatch):
    chat, moment = await fleet(), clock.now()
    monkeypatch.setattr(clock, "now", lambda: moment)  # so that nothing merely expires
    secret = chat.channel("secret", "private", readers=["ana"])
    caches = [worker.directory.live for worker in chat.workers]

    async def who_lets_her_read():
        return [await live.can_read("ana", secret) for live in caches]

    async def nobody_does():
        return not any(await who_lets_her_read())

    await who_lets_her_read()
    chat.readers["secret"].clear()
    assert await who_lets_her_read() == [True, True]
    await chat.assistant.membership_changed("slack", "ana")
    await until(nobody_does)


async def test_database_that_crashes_costs_no_attempt_and_needs_no_restart(fleet, postgres):
    chat, go_on, busy = await fleet(), asyncio.Event(), []

    async def chore(job):
        assert job.id not in busy
        busy.append(job.id)
        try:
            await go_on.wait()
        finally:
            busy.remove(job.id)

    register(chat, chore)
    for person in range(6):
        await chat.services.work.enqueue("chore", {}, owner=str(person))
    await until(lambda: len(busy) == 6)
    postgres.crash()
    try:
        await until(lambda: not busy and not any(w.health.is_ready for w in chat.workers))
    finally:
        await asyncio.to_thread(postgres.start)
    go_on.set()
    await all_done(chat)
    assert [(row.attempts, row.error) for row in chores(chat)] == [(1, None)] * 6
    assert (await chat.say("ana", "hi")).text == "Hello."


async def test_transactions_that_deadlock_both_get_through(services):
    holding = {"a": threading.Event(), "b": threading.Event()}

    def cross(session, first, second):
        advisory_lock(session, first)
        holding[first].set()
        holding[second].wait()
        advisory_lock(session, second)
        return first

    both = (services.db.call(cross, *names) for names in ("ab", "ba"))
    assert await asyncio.gather(*both) == ["a", "b"]


def test_text_that_postgresql_refuses_is_stored_all_the_same(services):
    services.db.run(controls.put, "here", "instructions", "be\x00brief")
    assert services.db.run(controls.read, ["here"]) == {"instructions": "be\ufffdbrief"}
