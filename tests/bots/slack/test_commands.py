"""/corvid and buttons, through the real slack-bolt and the whole core."""

import pytest

from core.store.work import Work
from tests.bots.slack.helpers import answer, last_prompt
from tests.servers.llm import Reply, call
from tests.stored import rows
from tests.waiting import until


@pytest.mark.parametrize(
    ("typed", "question"),
    [
        ("ask why is the sky blue?", "why is the sky blue?"),
        ("why is the sky blue?", "why is the sky blue?"),
        ("help me name a <@UBEN|ben> fan club", "help me name a @Ben fan club"),
    ],
)
async def test_a_question_is_answered_in_the_channel(slack, model, start, typed, question):
    await start()
    envelope = slack.command("UADA", "CGENERAL", typed)
    post = await answer(slack, "CGENERAL")
    assert (post.text, post.only_for, post.is_response) == ("Hello.", "", False)
    assert question in last_prompt(model)
    assert await until(lambda: envelope.ack) == {"response_type": "in_channel"}


@pytest.mark.parametrize("typed", ["privately hello", "ask --private hello"])
async def test_a_private_question_is_seen_by_the_asker_alone(slack, model, start, typed):
    await start()
    envelope = slack.command("UADA", "CGENERAL", typed)
    assert (await answer(slack, "CGENERAL")).only_for == "UADA"
    await until(lambda: envelope.acked)
    assert (envelope.ack, len(slack.posts)) == ({}, 1)
    assert model.chat_requests[-1]["messages"][-1]["content"].endswith("hello")


async def test_a_command_is_acknowledged_while_the_model_still_thinks(slack, model, start):
    await start()
    model.queue(Reply("Late.", delay=600))
    envelope = slack.command("UADA", slack.dm("UADA"), "hello")
    await until(lambda: envelope.acked and model.chat_requests)
    assert "Late." not in [post.text for post in slack.posts]


@pytest.mark.parametrize(
    ("channel", "only_for"), [("COPEN", ""), ("CHIDDEN", "UADA"), ("DADAANDBEN", "UADA")]
)
async def test_a_command_works_where_corvid_is_not_a_member(slack, start, channel, only_for):
    slack.add_channel("COPEN", "open", ["UADA"], joined=False)
    slack.add_channel("CHIDDEN", "hidden", ["UADA"], private=True, shared=True, joined=False)
    await start()
    slack.command("UADA", channel, "hello")
    post = await answer(slack, channel)
    assert (post.text, post.only_for) == ("Hello.", only_for)
    assert slack.posts == [post]


@pytest.mark.parametrize(
    ("typed", "hint"), [("", "summarize"), ("HELP", "summarize"), ("ask", "Add the question")]
)
async def test_help_is_shown_to_the_asker_alone(slack, model, start, typed, hint):
    await start()
    slack.command("UADA", "CGENERAL", typed)
    [post] = await until(lambda: slack.posts)
    assert post.only_for == "UADA"
    assert hint in post.text
    assert model.requests == []


async def test_a_commands_name_works_in_a_thread(slack, model, start):
    await start()
    root = slack.say("UBEN", "CGENERAL", "We ship on Friday.")
    slack.say("UBEN", "CGENERAL", "Lunch, anyone?")
    model.fallback = "Shipping is on Friday."
    slack.mention("UADA", "CGENERAL", "summarize", thread=root)
    await until(lambda: any("Friday" in post.text for post in slack.replies(slack.dm("UADA"))))
    assert "We ship on Friday." in last_prompt(model)
    assert "Lunch" not in last_prompt(model)
    assert len(slack.posts) == 1


async def test_an_admin_blocks_the_person_they_mention_and_not_a_namesake(slack, start):
    slack.add_user("UOTHER", "Ben")
    await start(access={"admins": ["slack:UADA"]})
    slack.say_in_dm("UOTHER", "hello")
    await answer(slack, slack.dm("UOTHER"))
    slack.command("UADA", "CGENERAL", "admin block <@UBEN|ben>")
    [post] = await until(lambda: slack.replies("CGENERAL"))
    assert post.text == "Ben (`UBEN`) is blocked."


async def test_stop_needs_no_mention_in_a_followed_thread(slack, model, start):
    await start()
    model.queue(Reply("Late.", delay=600))
    ts = slack.mention("UADA", "CGENERAL", "hello")
    await until(lambda: model.chat_requests)
    slack.say("UADA", "CGENERAL", "Stop!", thread=ts)
    await until(lambda: slack.replies("CGENERAL", ts) and slack.replies(slack.dm("UADA")))
    assert [post.text for post in slack.replies(slack.dm("UADA"))] == ["Stopping."]
    assert len(model.chat_requests) == 1


@pytest.mark.parametrize("way", ["message", "command", "press"])
async def test_a_private_reply_whose_response_was_lost_shows_once(slack, start, way):
    services, dm = await start(), slack.dm("UADA")
    slack.say_in_dm("UADA", "hello")
    first = await answer(slack, dm)
    slack.lose_response("chat.postMessage")
    slack.lose_response("response_url")
    if way == "message":
        slack.mention("UADA", "CGENERAL", "!usage")
    elif way == "command":
        slack.command("UADA", dm, "usage")
    else:
        slack.press("UADA", first, "Why?")
    await until(lambda: rows(services, Work, Work.kind == "command", Work.status == "done"))
    assert [post.channel for post in slack.posts] == [dm, dm]


async def test_a_lost_reply_that_cannot_be_read_back_is_sent_again(slack, start):
    await start()
    slack.lose_response("response_url")
    slack.command("UADA", "CGENERAL", "usage")
    await until(lambda: len(slack.posts) == 2)
    assert {post.only_for for post in slack.posts} == {"UADA"}


async def test_summarizing_an_unjoined_channel_names_the_fix(slack, start):
    slack.add_channel("COPEN", "open", ["UADA"], joined=False)
    await start()
    slack.command("UADA", "COPEN", "summarize")
    await until(lambda: any("/invite" in post.text for post in slack.posts))


async def test_why_works_after_a_restart_and_only_for_the_asker(slack, model, running):
    model.queue(call("calculator", expression="6 * 7"), "It is 42.")
    async with running():
        ts = slack.mention("UADA", "CGENERAL", "What is 6 times 7?")
        post = await answer(slack, "CGENERAL", ts)
    async with running():
        for user in ("UADA", "UBEN"):
            slack.press(user, post, "Why?")
        await until(lambda: len(slack.posts) == 3)
    shown = {post.only_for: post.text for post in slack.replies("CGENERAL", ts)}
    assert shown[""] == "It is 42."
    assert "calculator" in shown["UADA"]
    assert "calculator" not in shown["UBEN"]
