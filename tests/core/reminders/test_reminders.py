from datetime import UTC, datetime

import pytest

from core.plugin.tool_context import ToolContext
from core.store import derivations, memories, reminders, work
from core.store.memories import Memory
from core.types.messages import Message, Place, message_ref
from tests.bots.slack.helpers import answer, last_prompt
from tests.servers.llm import Reply, call
from tests.waiting import until

ADA = "slack:UADA"  # in Madrid, where clocks go forward on 28 March


def march(day, hour, minute=0):
    return datetime(2027, 3, day, hour, minute, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _friday_afternoon(clock):
    clock.set(march(26, 14))


def stored(services, owner=ADA):
    return services.db.run(reminders.of_owners, [owner])


def alarms(slack):
    return [post for post in slack.posts if "⏰" in post.text]


async def command(slack, text, user="UADA", channel="CGENERAL"):
    before = len(slack.posts)
    slack.command(user, channel, text)
    return (await until(lambda: slack.posts[before:]))[0]


async def ask(slack, model, said, channel="CGENERAL", **arguments):
    """Ada asks, and the model calls the tool. Returns her message's id."""
    model.queue(call("reminders", **arguments), "Done.")
    thread = slack.mention("UADA", channel, said)
    await answer(slack, channel, thread)
    return thread


async def pass_time(services, clock, moment):
    """Move the clock, and wait until every reminder then due has been dealt with."""
    clock.set(moment)

    def is_settled():
        rows = services.db.run(work.unfinished, reminders.JOB)
        return all(row.status == "queued" and row.due_at > moment for row in rows)

    await until(is_settled)


async def test_a_reminder_is_confirmed_and_comes_once_where_it_was_asked(
    slack, model, start, clock
):
    services = await start()
    thread = await ask(
        slack, model, "remind me tomorrow at 9 to call Ben", when="tomorrow at 9", text="Call Ben"
    )
    assert "Saturday 27 March 2027 at 09:00 (Europe/Madrid, UTC+1), in 18 hours" in last_prompt(
        model
    )
    await pass_time(services, clock, march(27, 7, 59))
    assert alarms(slack) == []
    await pass_time(services, clock, march(27, 8))
    [alarm] = alarms(slack)
    assert (alarm.channel, alarm.thread) == ("CGENERAL", thread)
    assert alarm.text.endswith("Reminder: Call Ben")
    assert (slack.pings, stored(services)) == (["@UADA"], [])


async def test_a_daily_reminder_keeps_its_local_time_across_the_clock_change(slack, start, clock):
    services = await start()
    await command(slack, "remind every day at 07:30 stretch")
    for moment, count in [
        ((27, 6, 29), 0),
        ((27, 6, 30), 1),
        ((28, 5, 29), 1),
        ((28, 5, 30), 2),
        ((28, 6, 31), 2),
    ]:
        await pass_time(services, clock, march(*moment))
        assert len(alarms(slack)) == count
    assert {(post.channel, post.only_for) for post in alarms(slack)} == {(slack.dm("UADA"), "")}


async def test_days_of_downtime_give_one_late_reminder_that_says_so(slack, running, clock):
    async with running():
        await command(slack, "remind here every day at 9 stand-up for <!channel>")
    clock.set(march(30, 12))
    async with running() as (_, services):
        await pass_time(services, clock, march(30, 12))
        [alarm] = alarms(slack)
        assert "late: it was due on Saturday 27 March 2027 at 09:00" in alarm.text
        assert (alarm.channel, slack.pings) == ("CGENERAL", ["@UADA"])
        assert stored(services)[0].due_at == march(31, 7)


async def test_a_restart_between_saving_and_replying_leaves_one_of_each(slack, model, running):
    model.queue(call("reminders", when="in 2 hours", text="Tea"), Reply("Never sent.", delay=600))
    async with running():
        thread = slack.mention("UADA", "CGENERAL", "remind me in 2 hours about tea")
        await until(lambda: len(model.chat_requests) == 2)
    model.queue(call("reminders", when="in 2 hours", text="Tea"), "It is set.")
    async with running() as (_, services):
        await answer(slack, "CGENERAL", thread)
        assert [post.text for post in slack.replies("CGENERAL")] == ["It is set."]
        assert len(stored(services)) == 1


async def test_a_reminder_outlasts_an_outage_and_a_lost_response(slack, start, clock):
    services = await start()
    await command(slack, "remind here in 1 hour deploy")
    slack.broken["chat.postMessage"] = "internal_error"
    for hour in range(16, 22):
        await pass_time(services, clock, march(26, hour))
    slack.broken.clear()
    slack.lose_response("chat.postMessage")
    await pass_time(services, clock, march(26, 22))
    await pass_time(services, clock, march(26, 23))
    assert (len(alarms(slack)), stored(services)) == (1, [])


async def test_a_reminder_whose_channel_is_gone_comes_by_dm(slack, start, clock):
    services = await start()
    await command(slack, "remind here in 1 hour deploy")
    del slack.channels["CGENERAL"]
    await pass_time(services, clock, march(26, 16))
    [post] = slack.replies(slack.dm("UADA"))
    assert "couldn't post reminder #1" in post.text
    assert post.text.endswith("deploy")


async def test_a_scheduled_prompt_runs_with_its_channels_audience(slack, model, start, clock):
    services = await start()
    secret = Memory(
        owner=ADA, audience=f"dm:{ADA}", kind="fact", text="Is planning a picnic", at=clock.now()
    )
    services.db.run(memories.save, [secret])
    task = {"when": "every weekday at 8", "text": "What am I planning?", "run": True}
    await ask(slack, model, "remind me every weekday at 8 what I am planning", **task)
    model.queue("Nothing that I know of.")
    await pass_time(services, clock, march(29, 6))
    assert (await answer(slack, "CGENERAL", thread="")).text.startswith("Nothing that I know of.")
    assert "What am I planning?" in last_prompt(model)
    assert "picnic" not in last_prompt(model)


async def test_a_prompt_does_not_run_in_a_channel_that_its_creator_lost(slack, model, start, clock):
    services = await start()
    await command(slack, "remind here in 1 hour run: sum up this channel", channel="CSECRET")
    slack.members["CSECRET"].remove("UADA")
    await pass_time(services, clock, march(26, 16))
    assert "no longer read" in slack.replies(slack.dm("UADA"))[0].text
    assert model.chat_requests == []


async def test_reminders_pause_while_their_creator_has_left(slack, start, clock):
    services = await start()
    await command(slack, "remind here every day at 9 stand-up")
    await command(slack, "remind here tomorrow at 9 pay the rent")
    slack.change_user("UADA", deleted=True)
    await until(lambda: services.directory.has_left(ADA))
    await pass_time(services, clock, march(27, 8))
    assert alarms(slack) == []
    slack.change_user("UADA", deleted=False)

    async def is_back():
        return not await services.directory.has_left(ADA)

    await until(is_back)
    await pass_time(services, clock, march(28, 7))
    assert sorted("late" in post.text for post in alarms(slack)) == [False, True]


async def test_a_private_reminder_is_listed_to_its_owner_in_private_alone(slack, model, start):
    await start()
    await command(slack, "remind tomorrow at 9 buy the ring")
    await command(slack, "remind here tomorrow at 10 stand-up")
    await ask(slack, model, "what are my reminders?", action="list")
    assert "stand-up" in last_prompt(model)
    assert "the ring" not in last_prompt(model)
    own = await command(slack, "reminders")
    assert (own.only_for, "buy the ring" in own.text) == ("UADA", True)
    assert (await command(slack, "reminders", user="UBEN")).text == "There are no reminders."


async def test_only_its_owner_or_an_admin_cancels_a_reminder(slack, start, clock):
    slack.add_user("UCY", "Cy")
    services = await start(access={"admins": ["slack:UCY"]})
    confirmation = await command(slack, "remind tomorrow at 9 buy the ring")
    await command(slack, "remind here every day at 9 stand-up")
    assert "No such" in (await command(slack, "reminders cancel 2", user="UBEN")).text
    assert "No such" in (await command(slack, "reminders cancel 1", user="UCY")).text
    assert "Cancelled" in (await command(slack, "reminders cancel 2", user="UCY")).text
    slack.press("UADA", confirmation, "Cancel reminder")
    await until(lambda: not stored(services))
    await pass_time(services, clock, march(28, 12))
    assert alarms(slack) == []


async def test_deleting_the_request_erases_its_reminder(slack, model, start):
    services = await start()
    ts = await ask(slack, model, "remind me at 9 about tea", when="at 9", text="Tea")
    assert len(stored(services)) == 1
    slack.delete("CGENERAL", ts)
    await until(lambda: not stored(services))
    assert services.db.run(work.unfinished, reminders.JOB) == []


@pytest.mark.parametrize("text", ["Tea", "Put the kettle on"])
async def test_editing_the_request_keeps_its_reminder(slack, model, start, text):
    services = await start()
    ts = await ask(slack, model, "remind me at 9 abuot tea", when="at 9", text=text)
    request = message_ref(Place(platform="slack", channel="CGENERAL"), ts)
    [turn] = [r for r in services.db.run(derivations.children_of, [request]) if "turn:" in r]
    slack.edit("CGENERAL", ts, text="remind me at 9 about tea")
    await until(lambda: services.db.run(derivations.erased_among, [turn]))
    assert [one.text for one in stored(services)] == [text]


async def test_a_reminder_outlives_the_message_that_a_name_in_it_came_from(
    assistant, services, model
):
    told = Message.direct("My dentist is Dr Moss.", "ana", "api")
    await assistant.ask(told)
    model.queue(call("reminders", when="tomorrow", text="Call Dr Moss"), "Done.")
    await assistant.ask(Message.direct("Remind me tomorrow to call my dentist", "ana", "api"))
    assert len(stored(services, "api:ana")) == 1
    await services.erasure.erase([told.ref])
    assert [one.text for one in stored(services, "api:ana")] == ["Call Dr [forgotten]"]


async def test_the_command_obeys_the_tools_rules(slack, start):
    await start(tools={"admins_only": ["reminders"]})
    assert "An admin has" in (await command(slack, "remind tomorrow at 9 tea")).text


async def test_an_api_user_gets_a_reminder_with_their_next_answer(assistant, services, clock):
    await assistant.ask(Message.direct("!remind in 5 minutes tea", "ana", "api"))
    await pass_time(services, clock, march(26, 14, 6))
    answers = [await assistant.ask(Message.direct("hello", "ana", "api")) for _ in range(2)]
    assert ["Reminder: tea" in one.model_dump_json() for one in answers] == [True, False]


@pytest.fixture
def use(services):
    async def use(message=None, call_key="", **arguments):
        message = message or Message.direct("", "ana")
        ctx = ToolContext(
            services.settings,
            services.clock,
            await services.directory.caller_of(message),
            message,
            call_key,
        )
        return await services.tools.call("reminders", arguments, ctx)

    return use


async def test_a_repeated_call_saves_one_reminder(use, services):
    message = Message.direct("", "ana")
    results = [await use(message, "turn:1", when="tomorrow", text="Tea") for _ in range(2)]
    assert all(result.output.startswith("Reminder #1 is set") for result in results)
    assert len(services.db.run(work.unfinished, reminders.JOB)) == 1


@pytest.mark.parametrize("everything", ["all", "All my reminders"])
async def test_words_cancel_one_reminder_and_never_guess_between_two(use, services, everything):
    for text in ("Call the dentist", "Call Ben", "Tea"):
        await use(when="tomorrow", text=text)
    assert "Several" in (await use(action="cancel", text="call")).error
    assert "dentist" in (await use(action="delete", text="my dentist reminder")).output
    await use(action="cancel", text=everything)
    assert stored(services, "terminal:ana") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text": "Tea"}, "Ask the user when"),
        ({"when": "tomorrow"}, "Say what"),
        ({"when": "yesterday", "text": "Tea"}, "has passed. It is now Friday 26 March"),
        ({"when": "tomorrow", "text": "x" * 1001}, "the limit is 1,000 characters"),
        ({"action": "cancel", "text": "x" * 1001}, "at most 1,000"),
        ({"when": "every minute", "text": "News?", "run": True}, "every 10 minutes at most"),
        ({"when": "at 9", "text": "Read a.example/?q=bees", "run": True}, "web addresses"),
    ],
)
async def test_a_refusal_names_its_cause_and_saves_nothing(use, services, arguments, cause):
    assert cause in (await use(**arguments)).error
    assert stored(services, "terminal:ana") == []


async def test_a_scheduled_prompt_cannot_schedule_more(use):
    scheduled = Message.direct("", "ana").model_copy(update={"scheduled": True})
    assert "can't set" in (await use(scheduled, when="tomorrow", text="Again", run=True)).error


async def test_a_person_has_a_limit(use):
    results = [await use(when="tomorrow", text="Tea") for _ in range(reminders.MAX_PER_PERSON + 1)]
    assert results[-2].ok
    assert "The limit is 50" in results[-1].error
