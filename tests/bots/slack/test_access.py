"""Who is answered and what they may know, as the workspace changes."""

import pytest

from tests.bots.slack.helpers import answer, last_prompt, settle
from tests.waiting import until

NOTES = b"The office mascot is a chough named Perkins."


@pytest.fixture
def knows(slack, model):
    """Whether the notes reach the prompt when Ada asks about them in a new conversation."""

    async def ask(channel):
        await settle(slack)
        ts = slack.mention("UADA", channel, "What is the name of the office mascot?")
        await answer(slack, channel, ts)
        return "Perkins" in last_prompt(model)

    return ask


@pytest.fixture
def add_notes(slack, start):
    async def add(channel):
        slack.add_channel("CRANDOM", "random", ["UADA"])
        await start()
        ts = slack.mention("UADA", channel, "docs add", files=[slack.file("notes.txt", NOTES)])
        await until(lambda: any("Added" in post.text for post in slack.posts))
        return ts

    return add


@pytest.fixture
async def added(add_notes, knows):
    """The notes were added in #general, and are used elsewhere. Gives that message's ts."""
    ts = await add_notes("CGENERAL")
    assert await knows("CRANDOM")
    return ts


@pytest.mark.parametrize(
    ("account", "refusal", "setting"),
    [
        ({"guest": True}, "guests", "allow_guests"),
        ({"team": "TOTHER"}, "my own workspace", "allow_outsiders"),
    ],
)
async def test_guests_and_outsiders_need_leave(slack, model, running, account, refusal, setting):
    slack.add_user("UGIL", "Gil", **account)
    async with running():
        slack.mention("UGIL", "CGENERAL", "hello")
        assert refusal in (await until(lambda: slack.posts))[0].text
        assert model.requests == []
    async with running(access={setting: True}):
        await answer(slack, "CGENERAL", slack.mention("UGIL", "CGENERAL", "hello"))


async def test_an_outsider_is_known_by_the_event_when_the_look_up_fails(slack, model, start):
    slack.add_user("UOLA", "Ola", team="TOTHER")
    slack.broken["users.info"] = "internal_error"
    await start()
    slack.mention("UOLA", "CGENERAL", "hello")
    assert "my own workspace" in (await until(lambda: slack.posts))[0].text
    assert model.requests == []


async def test_a_user_group_is_a_role_and_follows_its_members(slack, start):
    slack.groups["SOPS"] = {"UADA"}
    await start(access={"roles": ["SOPS"]})
    slack.say_in_dm("UADA", "hello")
    await answer(slack, slack.dm("UADA"))
    slack.set_group("SOPS", {"UBEN"})
    await settle(slack)
    slack.say_in_dm("UADA", "hello again")
    slack.say_in_dm("UBEN", "hello")
    await answer(slack, slack.dm("UBEN"))
    await until(lambda: "not among" in slack.replies(slack.dm("UADA"))[-1].text)


async def test_deactivation_ends_access_and_reactivation_restores_it(slack, start):
    directory = (await start()).directory
    slack.say_in_dm("UADA", "hello")
    await answer(slack, slack.dm("UADA"))
    for deleted in (True, False):
        slack.change_user("UADA", deleted=deleted)
        await settle(slack)
        assert await directory.has_left("slack:UADA") == deleted


@pytest.mark.parametrize("change", ["make_private", "delete_channel"])
async def test_a_document_stays_in_a_channel_that_closes(slack, added, knows, change):
    getattr(slack, change)("CGENERAL")
    assert not await knows("CRANDOM")


async def test_no_document_follows_a_person_into_a_shared_channel(slack, added, knows):
    slack.share("CSECRET")
    assert not await knows("CSECRET")


async def test_a_channel_that_cannot_be_checked_is_private(slack, added, knows, clock):
    slack.broken["conversations.info"] = "missing_scope"
    clock.advance(minutes=1)
    assert not await knows("CRANDOM")


async def test_a_deleted_message_is_forgotten(slack, added, knows):
    slack.delete("CGENERAL", added)
    assert not await knows("CRANDOM")


async def test_an_edit_is_noticed_and_a_links_preview_is_not_one(slack, added, knows):
    slack.edit("CGENERAL", added, attachments=[{"from_url": "https://example.org"}])
    assert await knows("CRANDOM")
    slack.edit("CGENERAL", added, text="Never mind.")
    assert not await knows("CRANDOM")


async def test_a_private_channels_member_can_ask_by_dm_until_removed(slack, model, add_notes):
    async def ask(user, nth):
        slack.say_in_dm(user, "What is the name of the office mascot?")
        await answer(slack, slack.dm(user), nth=nth)
        return "Perkins" in last_prompt(model)

    await add_notes("CSECRET")
    assert not await ask("UBEN", 1)
    slack.join("UBEN", "CSECRET")
    await settle(slack)
    assert await ask("UBEN", 2)
    slack.remove("UBEN", "CSECRET")
    await settle(slack)
    assert not await ask("UBEN", 3)


async def test_a_deleted_root_leaves_its_threads_prompts(slack, model, start):
    await start()
    root = slack.mention("UADA", "CGENERAL", "My locker code is 9182.")
    await answer(slack, "CGENERAL", root)
    slack.delete("CGENERAL", root)
    await settle(slack)
    slack.mention("UBEN", "CGENERAL", "What was the code?", thread=root)
    await answer(slack, "CGENERAL", root, nth=2)
    assert "9182" not in last_prompt(model)
