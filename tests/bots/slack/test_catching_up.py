"""What happens on Slack while Corvid is away for longer than Slack keeps trying."""

import re
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest

from core.memory.episodes import store_episode
from core.plugin.tool import tool
from core.plugin.tool_context import ToolOutput
from core.store import seen_messages, work
from core.store.documents import Document
from core.store.memories import Memory
from core.store.reminders import Reminder
from core.types.events import Evidence
from core.types.messages import Place, Sender
from tests.bots.slack.helpers import answer, last_prompt, settle
from tests.servers.llm import call, prompt_text
from tests.servers.slack import BOT
from tests.stored import rows
from tests.waiting import until


@contextmanager
def unheard(slack):
    slack.link.loses_events = True
    yield
    slack.link.loses_events = False


def asked(services):
    return [row for kind in ("turn", "command") for row in services.db.run(work.unfinished, kind)]


async def idle(services):
    await until(lambda: not asked(services))


async def test_what_was_sent_meanwhile_is_answered_once_and_as_late(slack, running):
    old_root = slack.say("UBEN", "CGENERAL", "An old topic")
    async with running():
        followed = slack.mention("UADA", "CGENERAL", "hi")
        await answer(slack, "CGENERAL", followed)
    with unheard(slack):
        root = slack.mention("UADA", "CSECRET", "What is a rook?")
        slack.mention("UBEN", "CGENERAL", "And a jay?", thread=old_root)
        slack.say("UADA", "CGENERAL", "And a crow?", thread=followed)
        slack.say_in_dm("UBEN", "My first message ever")
        slack.say("UBEN", "CGENERAL", "Lunch?")
    slack.say_in_dm("UADA", "Slack sends this one again")
    places = [("CSECRET", root, 1), ("CGENERAL", old_root, 1), ("CGENERAL", followed, 2)]
    places += [(slack.dm(user), None, 1) for user in ("UADA", "UBEN")]
    for count in (1, 2):
        async with running():
            for place in places:
                assert "late" in (await answer(slack, *place)).note
            live = slack.mention("UADA", "CGENERAL", "hi")
            assert not (await answer(slack, "CGENERAL", live)).note
        assert len(slack.posts) == 6 + count


async def test_a_lost_connection_is_made_up_for(slack, start):
    await start()
    slack.say_in_dm("UADA", "hi")
    await answer(slack, slack.dm("UADA"))
    with unheard(slack):
        slack.say_in_dm("UADA", "What is a rook?")
    slack.link.drop()
    assert "late" in (await answer(slack, slack.dm("UADA"), nth=2)).note


@pytest.mark.parametrize("where", ["dm", "root", "reply"])
@pytest.mark.parametrize("change", ["deleted", "edited", "none"])
async def test_a_change_is_learned_before_the_next_answer(slack, running, model, where, change):
    channel = slack.dm("UADA") if where == "dm" else "CGENERAL"
    thread = slack.say("UBEN", channel, "A topic") if where == "reply" else ""
    async with running() as (_, services):
        told = slack.mention("UADA", channel, "I live at 12 Heron Lane.", thread=thread)
        await answer(slack, channel)
        await idle(services)
    with unheard(slack):
        if change == "deleted":
            slack.delete(channel, told)
        elif change == "edited":
            slack.edit(channel, told, text="I live at 9 Finch Road.")
    slack.delays = {"conversations.history": 0.2, "conversations.replies": 0.2}
    model.requests.clear()
    async with running():
        slack.say_in_dm("UADA", "Where do I live?")
        await answer(slack, slack.dm("UADA"), nth=2 if where == "dm" else 1)
    assert ("Heron" in "".join(map(prompt_text, model.requests))) == (change == "none")
    assert ("Finch" in last_prompt(model)) == (change == "edited")


async def test_an_old_message_is_checked_when_it_is_needed(slack, running, model):
    """It lies beyond the places that are checked before every answer."""
    async with running() as (_, services):
        root = slack.say("UBEN", "CGENERAL", "A topic")
        told = slack.mention("UADA", "CGENERAL", "I live at 12 Heron Lane.", thread=root)
        await answer(slack, "CGENERAL", root)
        for _ in range(9):
            other = slack.say("UBEN", "CGENERAL", "A topic")
            slack.mention("UADA", "CGENERAL", "hi", thread=other)
            await answer(slack, "CGENERAL", other)
        await idle(services)
    with unheard(slack):
        slack.delete("CGENERAL", told)
    slack.delays = {"conversations.replies": 0.5}
    async with running():
        slack.say_in_dm("UADA", "Where do I live?")
        await answer(slack, slack.dm("UADA"))
    assert "Heron" not in last_prompt(model)


async def test_what_the_free_plan_hides_is_not_taken_for_deleted(slack, running, model):
    dm, ts = slack.dm("UADA"), f"{time.time() - 100 * 86400:.6f}"
    async with running() as (_, services):
        slack.say_in_dm("UADA", "I live at 12 Heron Lane.", ts=ts)
        await answer(slack, dm)
        await idle(services)
    del slack.said[dm, ts]
    async with running() as (_, services):
        await until(lambda: not services.db.run(seen_messages.any_in_doubt))
        slack.say_in_dm("UADA", "Where do I live?")
        await answer(slack, dm, nth=2)
    assert "Heron" in last_prompt(model)


async def test_an_edit_that_adds_the_mention_is_answered_once_and_kept(slack, start, model):
    services = await start()
    root = slack.say("UADA", "CGENERAL", "What is a rook?")
    slack.edit("CGENERAL", root, text=f"<@{BOT}> What is a rook?")
    await answer(slack, "CGENERAL", root)
    await settle(slack)
    await idle(services)
    slack.say("UADA", "CGENERAL", "Is it black?", thread=root)
    await answer(slack, "CGENERAL", root, nth=2)
    assert len(slack.posts) == 2
    assert "Hello." in last_prompt(model)


async def test_a_mention_added_meanwhile_is_answered(slack, running):
    with unheard(slack):
        root = slack.say("UADA", "CGENERAL", "What is a rook?", ts=f"{time.time() - 600:.6f}")
        other = slack.mention(
            "UADA", "CGENERAL", "Said before Corvid ever ran", ts=f"{time.time() - 500:.6f}"
        )
    async with running():
        slack.say_in_dm("UADA", "hi")
        await answer(slack, slack.dm("UADA"))
    with unheard(slack):
        slack.edit("CGENERAL", root, text=f"<@{BOT}> What is a rook?")
    async with running():
        assert "late" in (await answer(slack, "CGENERAL", root)).note
        await settle(slack)
    assert other not in [post.thread for post in slack.posts]


@pytest.fixture
async def unchecked(slack, running, clock):
    """Documents, a memory and more come from a thread that Slack then keeps failing to show."""
    root = slack.say("UBEN", "CGENERAL", "A topic")
    file = slack.file("door.md", b"The door code of the office is 4711.")
    sheet = slack.file("lockers.csv", b"locker,number\nnorth,4711\nsouth,12\n", "text/csv")
    async with running() as (_, services):
        slack.mention("UADA", "CGENERAL", "docs add", thread=root, files=[file, sheet])
        await until(lambda: len(rows(services, Document)) == 2)
        slack.mention("UADA", "CGENERAL", "I live at 12 Heron Lane.", thread=root)
        await until(lambda: rows(services, Memory))
        slack.mention("UADA", "CGENERAL", "!note The safe opens with 4711.", thread=root)
        slack.mention("UADA", "CGENERAL", "!remind in 3 hours feed Heron", thread=root)
        await until(lambda: len(rows(services, Document)) == 3 and rows(services, Reminder))
        await idle(services)
    slack.broken["conversations.replies"] = "service_unavailable"

    async def wait_long(services):
        await until(lambda: asked(services))
        clock.advance(minutes=6)

    return root, wait_long


@pytest.fixture
def ask_unchecked(slack, running, model, unchecked):
    """The reply to a question that the model meets with these calls, and all that it was sent."""
    _, wait_long = unchecked

    async def ask(question, calls):
        model.requests.clear()
        model.queue(*(call(name, **arguments) for name, arguments in calls))
        async with running() as (_, services):
            slack.say_in_dm("UADA", question)
            await wait_long(services)
            reply = await answer(slack, slack.dm("UADA"))
        return reply, "".join(map(prompt_text, model.chat_requests))

    return ask


@pytest.mark.parametrize(
    ("question", "calls"),
    [
        ("What is the door code of the office?", []),
        ("Summarise door.md", []),
        ("Where do I live?", []),
        ("Look it up.", [("search_docs", {"query": "door code"})]),
        ("Look it up.", [("read_document", {"name": "door.md"})]),
        ("Look it up.", [("recall", {"query": "where I live"})]),
    ],
)
async def test_what_cannot_be_checked_is_left_out_and_the_asker_is_told(
    ask_unchecked, question, calls
):
    reply, prompts = await ask_unchecked(question, calls)
    assert "left out" in reply.note
    assert not re.search("4711|Heron", prompts)


@pytest.mark.parametrize(
    ("question", "calls", "told"),
    [
        ("What can you do?", [], "left out until"),
        ("Look it up.", [("list_documents", {})], "left out until"),
        ("Look it up.", [("read_document", {"name": "doors.txt"})], "Nearest: none"),
    ],
)
async def test_the_model_is_not_told_the_name_of_a_file_that_cannot_be_checked(
    ask_unchecked, question, calls, told
):
    _, prompts = await ask_unchecked(question, calls)
    assert told in prompts and "door.md" not in prompts


@pytest.mark.parametrize(
    "command",
    ["docs search door code", "docs list", "notes", "memory", "memory Heron", "reminders"],
)
async def test_a_command_leaves_out_what_cannot_be_checked(slack, running, unchecked, command):
    _, wait_long = unchecked
    earlier = len(slack.posts)
    async with running() as (_, services):
        slack.say_in_dm("UADA", f"!{command}")
        await wait_long(services)
        [reply] = await until(lambda: slack.posts[earlier:])
    assert "left out" in reply.text
    assert not re.search("4711|Heron|door|are no|[Nn]othing", reply.text)


async def test_a_reminder_waits_until_its_message_is_checked(slack, running, clock, unchecked):
    def fired():
        return [post for post in slack.posts if "⏰ Reminder" in post.text]

    async with running() as (_, services):
        clock.advance(hours=4)

        def is_put_off():
            [job] = services.db.run(work.unfinished, "reminder")
            return job.due_at > clock.now()

        await until(is_put_off)
        assert not fired()
        slack.broken.clear()
        clock.advance(minutes=20)
        [post] = await until(fired)
    assert "feed Heron" in post.text and "late" in post.text


async def test_a_side_effect_runs_once_and_shows_nothing_unchecked(
    slack, running, model, unchecked
):
    _, wait_long = unchecked
    rung = []

    @tool(side_effects=True)
    def ring_bell() -> ToolOutput:
        """Ring the bell of the office."""
        rung.append(True)
        text, ref = "Rang 4711.", rows(services, Document)[0].ref
        return ToolOutput(text, [Evidence(kind="tool", text=text, ref=ref)])

    model.requests.clear()
    model.queue(call("ring_bell"))
    async with running() as (_, services):
        services.tools.add(ring_bell)
        slack.say_in_dm("UADA", "Use ring_bell to ring the bell.")
        await wait_long(services)
        await answer(slack, slack.dm("UADA"))
    assert rung == [True]
    assert "This was done" in last_prompt(model) and "4711" not in last_prompt(model)


async def test_the_planner_gets_no_lesson_that_cannot_be_checked(slack, running, model, unchecked):
    _, wait_long = unchecked
    model.on_schema("Plan", "No.")
    async with running(tools={"off": ["web"]}) as (_, services):
        sender = Sender(platform="slack", user_id="UADA", name="Ada")
        caller = await services.directory.caller(sender, Place(platform="slack", channel="D"))
        lesson, source = "Goal: laptop prices\nLessons: Ask Zebedee.", rows(services, Memory)[0].ref
        assert await store_episode(services, caller, lesson, [source])
        slack.say_in_dm("UADA", "/research laptop prices")
        await wait_long(services)
        assert "left out" in (await answer(slack, slack.dm("UADA"))).note
    assert "Zebedee" not in "".join(map(prompt_text, model.requests))


async def test_research_leaves_out_what_cannot_be_checked(slack, running, model, unchecked):
    _, wait_long = unchecked
    model.requests.clear()
    model.on_schema("Plan", "No.")
    async with running(tools={"off": ["web"]}) as (_, services):
        slack.say_in_dm("UADA", "/research the door code of the office")
        await wait_long(services)
        assert "left out" in (await answer(slack, slack.dm("UADA"))).note
    assert "4711" not in "".join(map(prompt_text, model.requests))


async def test_a_sheet_that_cannot_be_checked_is_not_sent(slack, running, model, unchecked):
    _, wait_long = unchecked
    model.queue(call("send_table", sql="SELECT * FROM lockers", name="all.csv"))
    async with running() as (_, services):
        slack.say_in_dm("UADA", "Send me the lockers as a spreadsheet.")
        await wait_long(services)
        await answer(slack, slack.dm("UADA"))
        await idle(services)
    assert not slack.calls_to("files.getUploadURLExternal")


async def test_a_conversation_that_cannot_be_checked_waits(slack, running, model, clock, unchecked):
    root, wait_long = unchecked
    model.requests.clear()
    async with running() as (_, services):
        slack.mention("UADA", "CGENERAL", "Where do I live?", thread=root)
        await wait_long(services)

        def is_put_off():
            [turn] = services.db.run(work.unfinished, "turn")
            return turn.due_at > clock.now() + timedelta(seconds=10)

        await until(is_put_off)
        assert "Heron" not in "".join(map(prompt_text, model.chat_requests))
        slack.broken.clear()
        clock.advance(minutes=1)
        await until(lambda: "Heron" in "".join(map(prompt_text, model.chat_requests)))
