"""The narrow moments that random kills seldom hit."""

import asyncio

import pytest

from bots.discord import DiscordOutlet
from core.app.assistant import Assistant
from core.plugin.feature import Command, Feature
from core.store import work
from core.store.work import Work
from core.types.messages import Address, Place
from core.types.outlet import Button, Reply
from tests.chat import Chat
from tests.servers.discord import SEND
from tests.servers.llm import Reply as ModelReply
from tests.stored import rows
from tests.waiting import until

LONG = Reply("a" * 2000 + "b" * 2000 + "c" * 2000)


class Killed(BaseException):
    pass


async def test_a_part_that_a_draft_changed_is_put_right_after_a_crash(chat):
    address = chat.message("ana").address
    await chat.services.delivery.send(address, Reply("Whole."), "key")
    await chat.services.delivery.poster(address, "key").show(Reply("Who"), draft=True)
    await chat.services.delivery.send(address, Reply("Whole."), "key")
    assert [post.text for post in chat.posts] == ["Whole."]


async def test_a_part_deleted_just_before_a_crash_comes_back_in_its_place(chat):
    address, delete = chat.message("ana").address, chat.delete

    async def delete_and_die(*arguments):
        await delete(*arguments)
        raise Killed

    await chat.services.delivery.send(address, LONG, "key")
    chat.delete = delete_and_die
    with pytest.raises(Killed):
        await chat.services.delivery.send(address, Reply("a"), "key")
    chat.delete = delete
    await chat.services.delivery.send(address, LONG, "key")
    assert "".join(post.text for post in chat.posts) == LONG.text


async def test_another_post_with_the_same_words_is_not_taken_for_a_lost_one(make_services, discord):
    services = make_services(discord=discord.settings)
    services.outlets["discord"] = DiscordOutlet(services.settings.discord)
    place = Place(platform="discord", kind="channel", channel=discord.general.id)
    address = Address(place=place, user_id=discord.owner.id)
    await services.delivery.send(address, Reply("Stand up."), "first")
    discord.fail(SEND, status=503)
    with pytest.raises(Exception, match="503"):
        await services.delivery.send(address, Reply("Stand up."), "second")
    await services.delivery.send(address, Reply("Stand up."), "second")
    assert len(discord.replies(discord.general)) == 2


async def test_a_command_is_not_run_again_to_deliver_its_reply(make_services):
    runs = []

    async def count(_):
        runs.append(1)
        return Reply(f"Run {len(runs)}.", buttons=(Button("Undo", "undo", "1"),))

    def process():
        (services := make_services()).features.append(
            Feature(commands=[Command("count", "Count.", count)])
        )
        return Assistant(services)

    async with process().running() as first:
        (chat := Chat(first)).faults = [(OSError(), False)] * 5
        await chat.send("ana", "!count")
        await until(lambda: len(chat.faults) < 5)
    chat.faults = []
    chat.attach(second := process())
    async with second.running():
        await chat.settle()
    assert [(post.text, *post.buttons) for post in chat.posts] == [("Run 1.", "Undo")]


async def test_bystanders_of_a_message_that_kills_the_process_are_answered(make_services, model):
    def answer(body):
        return ModelReply("Hello.", delay=600 if "poison" in body["messages"][-1]["content"] else 1)

    def running():
        return [row.owner for row in rows(chat.services, Work, Work.status == "running")]

    model.fallback = answer
    chat = Chat(Assistant(make_services()))
    for user, text in [("ana", "hi"), ("bo", "poison"), ("cy", "hi")]:
        await chat.send(user, text)
    db, now = chat.services.db, chat.services.clock.now
    for _ in range(2):
        db.run(work.claim, [ready[0] for ready in db.run(work.ready, now())], "dead", now())
        db.run(work.release, "dead", crashed=True)
    async with chat.assistant.running():
        await until(lambda: "slack:bo" in running())
        assert [owner for owner in running() if owner != "slack:ana"] == ["slack:bo"]
    db.run(work.change, chat.turn_of(chat.said[1]).work_id, {"attempts": 3})  # the third crash
    async with asyncio.timeout(60), chat.assistant.running():
        await chat.settle()
    replies = {post.address.user_id: post.text[:6] for post in chat.posts}
    assert replies == {"ana": "Hello.", "bo": "Sorry,", "cy": "Hello."}
