"""Several streams, and several messages that wait."""

from tests.bots.slack.helpers import answer, last_prompt, settle
from tests.servers.llm import Reply
from tests.servers.slack.server import LIMITS
from tests.stored import all_bytes
from tests.waiting import until


async def test_streams_share_the_workspaces_limit_on_edits(slack, start, model):
    await start()
    slack.limits, slack.minute_seconds = LIMITS, 60 * 0.02 / 1.5  # as much faster as the edits
    model.fallback = Reply("word " * 100, chunk_delay=0.02)
    roots = [slack.mention(user, "CGENERAL", "Tell me a story") for user in ("UADA", "UBEN") * 2]
    for root in roots:
        assert (await answer(slack, "CGENERAL", root)).edits > 1
    assert slack.refusals == []


async def test_messages_that_wait_together_are_answered_together(slack, start, model):
    services = await start()
    dm = slack.dm("UADA")
    model.queue(Reply("Go on. " * 3000, chunk_delay=0.05))
    first = slack.say_in_dm("UADA", "I have a question")
    await until(lambda: slack.posts)
    heron = slack.say_in_dm("UADA", "It is about the heron")
    slack.say_in_dm("UADA", "See this", files=[slack.file("pond.txt", b"Twelve carp.")])
    slack.say_in_dm("UADA", "How do I keep it away?")
    await settle(slack)
    slack.delete(dm, first)
    await answer(slack, dm, nth=2)
    prompt = last_prompt(model)
    assert "It is about the heron\nSee this\nHow do I keep it away?" in prompt
    assert "Twelve carp." in prompt
    assert len(model.chat_requests) == len(slack.posts) == 2

    slack.delete(dm, heron)
    await until(lambda: b"heron" not in all_bytes(services.settings.home))
    slack.say_in_dm("UADA", "And in winter?")
    await answer(slack, dm, nth=3)
    assert "How do I keep it away?" in last_prompt(model)


async def test_two_people_in_a_thread_each_get_their_own_answer(slack, start, model):
    await start()
    model.queue(Reply("One moment.", delay=0.5))
    root = slack.mention("UADA", "CGENERAL", "What is a rook?")
    for user in ("UBEN", "UADA"):
        slack.mention(user, "CGENERAL", "And a jay?", thread=root)
    await answer(slack, "CGENERAL", root, nth=3)


async def test_a_draft_cut_off_by_a_restart_is_finished_and_not_left_behind(slack, running, model):
    model.queue(Reply("Draft " * 3000, chunk_delay=0.05))
    async with running():
        slack.say_in_dm("UADA", "Tell me a story")
        await until(lambda: slack.posts)
        slack.say_in_dm("UADA", "With a heron in it")
        await settle(slack)
    async with running():
        await answer(slack, slack.dm("UADA"), nth=2)
    assert not any("Draft" in post.text for post in slack.posts)
