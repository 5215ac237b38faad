import asyncio
import random
from collections import defaultdict
from datetime import timedelta

import pytest

from core.app.assistant import Assistant
from core.store import work
from core.work.job import JobKind, Later
from core.work.schedule import enqueue_periodic, scheduling
from tests.waiting import until


def register(services, run, **options):
    services.work.kinds["chore"] = JobKind("chore", run, **{"background": False} | options)


async def ended(services, work_id):
    def row():
        found = services.db.run(work.get, work_id)
        return found if found.status not in work.UNFINISHED else None

    return await until(row)


@pytest.mark.parametrize("seed", range(3))
async def test_two_dispatchers_run_everything_once_and_in_order(make_services, seed):
    chance, ran, busy = random.Random(seed), defaultdict(list), set()

    async def chore(job):
        line = job.payload["line"]
        assert line not in busy
        busy.add(line)
        await asyncio.sleep(chance.random() / 200)
        busy.remove(line)
        ran[line].append(job.id)

    both, queued = [make_services(), make_services()], defaultdict(list)
    for services in both:
        register(services, chore)
    async with Assistant(both[0]).running(), Assistant(both[1]).running():
        for _ in range(40):
            line, services = chance.choice("abcde"), chance.choice(both)
            queued[line].append(await services.work.enqueue("chore", {"line": line}, order=line))
        for ids in queued.values():
            await ended(both[0], ids[-1])
    assert ran == queued


async def test_one_owners_flood_leaves_room_for_another(assistant):
    services, go_on = assistant.services, asyncio.Event()

    async def chore(job):
        if job.owner == "flooder":
            await go_on.wait()

    register(services, chore)
    for _ in range(300):
        await services.work.enqueue("chore", {}, owner="flooder")
    assert (
        await ended(services, await services.work.enqueue("chore", {}, owner="ana"))
    ).status == "done"


async def test_work_of_a_dead_process_is_taken_over_and_counts_as_an_attempt(services):
    async def chore(job):
        return {"attempt": job.attempts}

    register(services, chore)
    work_id = await services.work.enqueue("chore", {"secret": "words"})
    services.db.run(work.claim, [work_id], "dead", services.clock.now())
    async with Assistant(services).running():
        row = await ended(services, work_id)
    assert (row.result, row.payload) == ({"attempt": 2}, {})


async def test_waiting_is_free_and_failing_is_not(assistant, clock):
    services, outcomes = assistant.services, [Later] * 4 + [ValueError] * 3

    async def chore(job):
        outcome = outcomes.pop(0)
        raise Later(clock.now()) if outcome is Later else outcome("what someone wrote")

    register(services, chore)
    row = await ended(services, await services.work.enqueue("chore", {}))
    assert (row.status, row.error, outcomes) == ("failed", "ValueError", [])


async def test_periodic_job_is_queued_once_a_period(services, clock):
    clock.set(clock.now().replace(minute=0))
    for minutes in (0, 10, 10, 45):
        clock.advance(minutes=minutes)
        await enqueue_periodic(services.work, "chore", timedelta(hours=1))
    assert len(services.db.run(work.unfinished, "chore")) == 2


async def test_scheduler_enqueues_every_periodic_kind(services, clock):
    periodic = {name for name, kind in services.work.kinds.items() if kind.every}
    with scheduling(services.work) as scheduler:
        for job in scheduler.get_jobs():
            job.modify(next_run_time=clock.now())
        await until(lambda: all(services.db.run(work.unfinished, kind) for kind in periodic))
    assert periodic >= {"retention", "alerts", "unanswered"}


async def test_old_traces_are_deleted(chat, clock):
    old = await chat.send("ana", "hi")
    await chat.settle()
    clock.advance(days=31)
    await chat.say("ana", "hi")
    row = await ended(chat.services, await chat.services.work.enqueue("retention", {}))
    assert (row.result, chat.turn_of(old)) == ({"turns_deleted": 1}, None)
    assert chat.last_turn.answer == "Hello."
