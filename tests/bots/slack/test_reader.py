from datetime import UTC, datetime

import pytest

from core.types.messages import Place
from core.types.outlet import Undeliverable


def channel(channel_id):
    return Place(platform="slack", kind="channel", space="T0HOME", channel=channel_id)


def time_of(ts):
    return datetime.fromtimestamp(float(ts), UTC)


async def test_pages_hold_each_message_once(slack, outlet):
    said = [slack.say("UADA", "CGENERAL", f"line {n}") for n in range(7)]
    read, before = [], ""
    while True:
        page = await outlet.reader.page(channel("CGENERAL"), before=before, limit=3)
        read[:0] = [message.id for message in page.messages]
        if not (before := page.next):
            break
    assert read == said


async def test_a_period_includes_its_start_and_not_its_end(slack, outlet):
    said = [slack.say("UADA", "CGENERAL", f"line {n}") for n in range(5)]
    page = await outlet.reader.page(channel("CGENERAL"), time_of(said[1]), time_of(said[3]))
    assert [message.text for message in page.messages] == ["line 1", "line 2"]


async def test_a_new_reply_to_an_old_message_is_found(slack, outlet):
    root = slack.say("UADA", "CGENERAL", "Which queue?")
    slack.say("UBEN", "CGENERAL", "Redis", thread=root)
    late = slack.say("UBEN", "CGENERAL", "No, Postgres", thread=root)
    [thread] = await outlet.reader.threads(channel("CGENERAL"), time_of(late))
    page = await outlet.reader.page(thread.place, time_of(late))
    assert [message.text for message in page.messages] == ["Which queue?", "No, Postgres"]
    place, message_id = await outlet.reader.locate(page.messages[1].link)
    assert (place.thread, message_id) == (root, late)


async def test_a_channel_without_corvid_is_listed_but_not_read(slack, outlet):
    slack.add_channel("CLOBBY", "lobby", joined=False)
    slack.add_channel("CHIDDEN", "hidden", private=True, joined=False)
    assert {one.name for one in await outlet.reader.channels("")} == {"general", "secret", "lobby"}
    assert len(await outlet.reader.channels("", joined=True)) == 2
    with pytest.raises(Undeliverable, match="/invite"):
        await outlet.reader.page(channel("CLOBBY"))


@pytest.mark.parametrize("crowd", [0, 40])
async def test_a_channel_with_a_guest_is_open_only_to_what_the_guest_can_read(slack, outlet, crowd):
    people = [slack.add_user(f"U{n}", f"Person {n}") for n in range(crowd)]
    slack.add_channel("CCLIENT", "client", [*people, slack.add_user("UGUS", "Gus", guest=True)])
    assert await outlet.reader.is_open_to(channel("CCLIENT"), channel("CGENERAL"))
    assert not await outlet.reader.is_open_to(channel("CGENERAL"), channel("CCLIENT"))
    slack.members["CGENERAL"].add("UGUS")
    assert await outlet.reader.is_open_to(channel("CGENERAL"), channel("CCLIENT"))
