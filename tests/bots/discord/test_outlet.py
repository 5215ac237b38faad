"""The outlet alone, as a worker with no gateway uses it."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

import pytest
from discord import HTTPException

from core.base.errors import CorvidError
from core.types.messages import Address, Attachment, Place
from core.types.outlet import Button, File, Reply, Undeliverable
from tests.servers.discord import SEND
from tests.servers.discord import File as Upload
from tests.waiting import free_port

KEY = "k" * 20


def place_of(channel):
    if channel.parent:
        ids = {"kind": "thread", "channel": channel.parent.id, "thread": channel.id}
    else:
        ids = {"kind": "channel", "channel": channel.id}
    return Place(platform="discord", space=channel.guild.id, name=channel.name, **ids)


def under(post):
    return Address(place=place_of(post.channel), user_id=post.author.id, reply_to=post.id)


def now():
    return datetime.now(UTC)


@pytest.fixture
def asked(discord, ada):
    return under(discord.say(ada, discord.general, "Well?"))


async def test_a_post_is_edited_and_deleted(discord, outlet, asked):
    id = await outlet.post(asked, Reply("Draft"), KEY)
    final = Reply("Done", "a *quiet* line", (Button("Why?", "why", "7"),), File("a.md", b"all"))
    await outlet.edit(asked, id, final)
    await outlet.edit(asked, id, final)

    [post] = discord.replies(discord.general)
    assert post.text == "Done\n-# a \\*quiet\\* line"
    assert post.reply_to.id == asked.reply_to
    assert list(post.buttons) == ["Why?"]
    assert [(file.name, file.data) for file in post.files] == [("a.md", b"all")]
    await outlet.delete(asked, id)
    assert discord.replies(discord.general) == []
    assert discord.gateway.identifies == 0


@pytest.mark.parametrize("note", ["n" * 200, "_*" * 100])
async def test_a_full_part_fits_with_its_note_and_mentions(discord, outlet, asked, ada, note):
    role = discord.add_role("Staff")
    text = outlet.split("x" * 5000)[0]
    await outlet.post(asked, Reply(text, note, notify_role=role.id, notify_user=ada.id), KEY)
    assert text in discord.replies(discord.general)[0].text


async def test_only_the_named_role_and_user_are_pinged_and_only_once(
    discord, outlet, asked, ada, bob
):
    staff, other = discord.add_role("Staff"), discord.add_role("Other")
    text = f"@everyone @here {other.mention} {bob.mention}"
    part = Reply(text, note=text, notify_role=staff.id, notify_user=ada.id)
    await outlet.edit(asked, await outlet.post(asked, part, KEY), part)
    assert discord.pings == [staff, ada]


async def test_a_resend_with_the_same_key_makes_no_second_message(discord, outlet, asked):
    ids = {await outlet.post(asked, Reply("Once"), KEY) for _ in range(2)}
    assert len(ids) == len(discord.replies(discord.general)) == 1


async def test_a_post_whose_response_was_lost_is_found_under_later_chatter(
    discord, outlet, asked, bob
):
    since, part = now(), Reply("Ready.", note="unchecked")
    stall = discord.stall(SEND)
    posting = asyncio.create_task(outlet.post(asked, part, KEY))
    await discord.until(stall.hit.is_set)
    posting.cancel()
    discord.nonces.clear()
    for _ in range(150):
        discord.say(bob, discord.general, "Ready.\n-# unchecked")

    assert await outlet.find(asked, part, KEY, since) == discord.replies(discord.general)[0].id


async def test_a_post_that_pings_is_found_by_its_words_alone(discord, outlet, asked, ada):
    since, staff = now(), discord.add_role("Staff")
    id = await outlet.post(asked, Reply("Stand up.", notify_role=staff.id, notify_user=ada.id), KEY)
    assert await outlet.find(asked, Reply("Stand up."), KEY, since) == id


async def test_the_same_answer_to_another_question_is_not_taken_for_ours(
    discord, outlet, asked, ada
):
    since = now()
    again = under(discord.say(ada, discord.general, "Well?"))
    await outlet.post(asked, Reply("Ready."), KEY)
    assert await outlet.find(again, Reply("Ready."), "j" * 20, since) is None


async def test_an_earlier_reminder_with_the_same_text_is_not_taken_for_ours(outlet, ada):
    dm = Address(place=Place(platform="discord"), user_id=ada.id)
    part = Reply("Water the plants.")
    since = now()
    id = await outlet.post(dm, part, KEY)
    assert await outlet.find(dm, part, KEY, since) == id
    assert await outlet.find(dm, part, "j" * 20, since + timedelta(days=1)) is None


async def test_a_private_reply_with_no_token_goes_by_dm(discord, outlet, asked, ada):
    await outlet.post(asked.model_copy(update={"private": True}), Reply("Yours"), KEY)
    assert [post.text for post in discord.replies(discord.dm(ada))] == ["Yours"]
    assert discord.replies(discord.general) == []


async def test_closed_dms_are_named_and_never_fall_back_to_the_channel(discord, outlet, asked, ada):
    ada.accepts_dms = False
    with pytest.raises(Undeliverable, match="Privacy Settings"):
        await outlet.post(asked.model_copy(update={"private": True}), Reply("Yours"), KEY)
    assert discord.replies(discord.general) == []


async def test_a_missing_permission_is_named_to_the_asker_once(discord, outlet, asked, ada):
    discord.deny(discord.general, discord.bot, "send_messages")
    for key in (KEY, "j" * 20):
        with pytest.raises(Undeliverable, match="lacks Send Messages in #general"):
            await outlet.post(asked, Reply("Hello"), key)
    [told] = discord.replies(discord.dm(ada))
    assert "Send Messages in #general" in told.text
    assert "Edit Channel > Permissions" in told.text


async def test_it_answers_without_the_permissions_for_history_and_files(discord, outlet, asked):
    discord.deny(discord.general, discord.bot, "read_message_history", "attach_files")
    await outlet.post(asked, Reply("Summary", file=File("a.md", b"all")), KEY)
    [post] = discord.replies(discord.general)
    assert post.text.startswith("Summary")
    assert "Attach Files" in post.text


@pytest.mark.parametrize(
    ("mib", "refused", "arrives"), [(19, 0, True), (21, 0, False), (1, 1, False)]
)
async def test_a_file_over_the_limit_is_left_out_with_a_note(
    discord, outlet, asked, mib, refused, arrives
):
    discord.fail(SEND, 413, 40005, times=refused)
    await outlet.post(asked, Reply("Summary", file=File("a.md", bytes(mib * 2**20))), KEY)
    [post] = discord.replies(discord.general)
    assert (bool(post.files), "size limit" in post.text) == (arrives, not arrives)


async def test_an_answer_to_a_deleted_question_still_arrives(discord, outlet, asked):
    discord.delete(*discord.general.posts)
    await outlet.post(asked, Reply("Hello"), KEY)
    assert len(discord.replies(discord.general)) == 1


async def test_an_outage_is_passing_and_a_deleted_channel_is_final(discord, outlet, asked):
    discord.fail(SEND, 503)
    with pytest.raises(HTTPException):
        await outlet.post(asked, Reply("Hello"), KEY)
    discord.remove_channel(discord.general)
    with pytest.raises(Undeliverable, match="no longer exists"):
        await outlet.post(asked, Reply("Hello"), KEY)


async def test_a_call_cancelled_during_a_global_rate_limit_blocks_no_other(
    discord, outlet, asked, caplog
):
    discord.rate_limit(SEND, retry_after=25).refusal.body["global"] = True
    with caplog.at_level(logging.WARNING):
        posting = asyncio.create_task(outlet.post(asked, Reply("Stopped"), KEY))
        await discord.until(lambda: "Global rate limit" in caplog.text)
    posting.cancel()
    await asyncio.wait_for(outlet.post(asked, Reply("Next"), KEY), 20)
    assert [post.text for post in discord.replies(discord.general)] == ["Next"]


async def test_history_is_oldest_first_with_names_links_and_embeds(discord, outlet, ada, bob):
    alerts = discord.add_user("Alerts", bot=True)
    first = discord.say(ada, discord.general, f"Ask {bob.mention} <:wave:123> at <t:1800000000:R>")
    discord.unfurl(first)
    embed = {"type": "rich", "title": "Backup", "fields": [{"name": "Code", "value": "17"}]}
    discord.say(alerts, discord.general, "", embeds=[embed])
    panel = {"type": 17, "components": [{"type": 10, "content": "Disk full"}]}
    discord.say(alerts, discord.general, "", components=[panel])
    discord.say(bob, discord.general, "", type=7)  # "Bob joined"
    discord.say(bob, discord.general, "", files=[Upload("log.txt", b"x")])

    remarks = await outlet.history(place_of(discord.general), 10)

    assert [(remark.name, remark.text) for remark in remarks] == [
        ("Ada", "Ask @Bob :wave: at 2027-01-15 08:00 UTC\n[link preview, not read]"),
        ("Alerts", "Backup\nCode: 17"),
        ("Alerts", "Disk full"),
        ("Bob", "[file: log.txt]"),
    ]
    path = f"{discord.guild.id}/{discord.general.id}/{first.id}"
    assert remarks[0].link == f"https://discord.com/channels/{path}"


@pytest.mark.parametrize("length", [1, 130])
async def test_a_threads_root_comes_first_and_once(discord, outlet, ada, length):
    forum = discord.add_channel("help", forum_tags=["billing"])
    post = discord.add_forum_post(ada, forum, "Refund", "Root", ["billing"]).channel
    thread = discord.add_thread(discord.say(ada, discord.general, "Root"))
    for channel, root in ((thread, "Root"), (post, "Refund\nTags: billing\nRoot")):
        for number in range(length):
            discord.say(ada, channel, str(number))
        texts = [remark.text for remark in await outlet.history(place_of(channel), 120)]
        assert texts == [root, *map(str, range(length)[-120:])]


async def test_a_download_stops_at_the_limit_whatever_size_was_declared(discord, outlet):
    file = Attachment(name="a.txt", url=discord.upload(Upload("a.txt", b"x" * 100)).url)
    assert await outlet.download(file, 100) == b"x" * 100
    with pytest.raises(CorvidError, match="larger than the limit of 99 bytes"):
        await outlet.download(file, 99)
    discord.uploads.clear()
    with pytest.raises(Undeliverable, match="Attach it again"):
        await outlet.download(file, 100)


async def test_a_download_that_cannot_connect_names_the_file(outlet):
    file = Attachment(name="a.txt", url=f"http://127.0.0.1:{free_port()}/a.txt")
    with pytest.raises(CorvidError, match=r"could not send a\.txt"):
        await outlet.download(file, 100)


async def test_a_channel_is_described_as_it_is_now(discord, outlet):
    place = place_of(discord.general)
    assert (await outlet.describe(place)).visibility == "open"
    discord.restrict(discord.general, [discord.bot])
    assert (await outlet.describe(place)).visibility == "private"
    discord.restrict(discord.general, [])
    assert await outlet.describe(place) is None
    discord.remove_channel(discord.general)
    assert await outlet.describe(place) is None


async def test_a_server_that_is_closed_to_everyone_has_no_open_channel(discord, outlet):
    discord.set_permissions(discord.guild.roles[1], "view_channel")
    discord.set_permissions(discord.guild.everyone)
    assert (await outlet.describe(place_of(discord.general))).visibility == "private"


async def test_reading_follows_roles_and_membership(discord, outlet, ada):
    role = discord.add_role("Finance")
    place = place_of(discord.add_channel("finance", only=[role, discord.bot]))
    assert not await outlet.can_read(ada.id, place)
    discord.join(ada, role)
    assert await outlet.can_read(ada.id, place)
    assert (await outlet.lookup(ada.id, "")).roles == (role.id,)
    discord.leave(ada)
    assert not await outlet.can_read(ada.id, place)
    assert await outlet.lookup(ada.id, discord.guild.id) is None
    assert await outlet.lookup(ada.id, "") is None


async def test_a_private_thread_is_its_own_audience(discord, outlet, ada, bob):
    thread = discord.add_private_thread(discord.general, ada, discord.bot)
    place = await outlet.describe(place_of(thread))
    assert (place.channel, place.parent) == (thread.id, discord.general.id)
    assert place.visibility == "private"
    assert await outlet.can_read(ada.id, place)
    assert not await outlet.can_read(bob.id, place)


@pytest.mark.parametrize("status", [404, 503])
async def test_a_failed_lookup_is_not_taken_for_someone_leaving(discord, outlet, ada, status):
    discord.fail(r"GET /guilds/\d+/members", status)
    with pytest.raises(HTTPException):
        await outlet.lookup(ada.id, discord.guild.id)
