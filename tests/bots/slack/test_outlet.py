from datetime import UTC, datetime

import pytest

from bots.slack.errors import Unavailable
from bots.slack.responder import response_fields
from core.base.errors import CorvidError
from core.types.messages import Address, Attachment, Place
from core.types.outlet import Button, File, Reply, Undeliverable

GENERAL = Place(platform="slack", kind="channel", channel="CGENERAL", visibility="open")
SECRET = Place(platform="slack", kind="channel", channel="CSECRET")
ANSWER = File("answer.md", b"# All of it\n\nFirst **point**.")
NOW = datetime.now(UTC)


@pytest.fixture
def thread(slack):
    ts = slack.say("UADA", "CGENERAL", "A question")
    place = GENERAL.model_copy(update={"kind": "thread", "thread": ts})
    return Address(place=place, user_id="UADA", reply_to=ts)


@pytest.fixture
def dm():
    return Address(place=Place(platform="slack"), user_id="UADA")


def commanded(slack, *, private=True, joined=True):
    extra = response_fields(slack.response_url("UADA", "CGENERAL"), joined=joined)
    return Address(place=GENERAL, user_id="UADA", private=private, extra=extra)


async def test_a_part_is_posted_edited_and_deleted(slack, outlet, thread):
    buttons = (Button("👍", "rate", "up"), Button("👎", "rate", "down"), Button("Why?", "why"))
    ts = await outlet.post(thread, Reply("Draft", note="Searching <b>", buttons=buttons), "k")
    [post] = slack.replies("CGENERAL", thread.place.thread)
    assert (post.text, list(post.buttons)) == ("Draft\nSearching &lt;b&gt;", ["👍", "👎", "Why?"])
    await outlet.edit(thread, ts, Reply("Final"))
    assert (post.text, post.blocks) == ("Final", [])
    await outlet.delete(thread, ts)
    await outlet.delete(thread, ts)
    assert slack.posts == []


async def test_the_fullest_part_is_accepted_and_never_unfurled(slack, outlet, thread):
    part = Reply(
        outlet.split("a" * 9000)[0],
        note="&" * 200,
        buttons=tuple(Button("x" * 80, "forget", str(n)) for n in range(30)),
        notify_role="S0123456789",
        notify_user="U0123456789",
    )
    await outlet.post(thread, part, "k")
    [call] = slack.calls_to("chat.postMessage")
    assert (call["unfurl_links"], call["unfurl_media"]) == (False, False)
    assert slack.pings == ["!subteam^S0123456789", "@U0123456789"]


@pytest.mark.parametrize("where", ["thread", "dm"])
async def test_a_post_whose_response_was_lost_is_found_by_its_key(slack, outlet, request, where):
    address = request.getfixturevalue(where)
    slack.page_size = 2
    slack.lose_response("chat.postMessage")
    with pytest.raises(Unavailable):
        await outlet.post(address, Reply("Same"), "lost")
    for n in range(5):
        await outlet.post(address, Reply("Same"), f"later{n}")
    await outlet.edit(address, await outlet.find(address, Reply("Same"), "lost", NOW), Reply("New"))
    assert [post.text for post in slack.posts] == ["New", *["Same"] * 5]
    assert await outlet.find(address, Reply("Same"), "never sent", NOW) is None


async def test_a_private_reply_with_no_response_url_goes_by_dm(slack, outlet, thread):
    await outlet.post(thread.model_copy(update={"private": True}), Reply("Yours"), "k")
    assert [(post.channel, post.thread) for post in slack.posts] == [(slack.dm("UADA"), "")]


async def test_a_dm_is_reached_without_conversations_open(slack, outlet, dm):
    slack.broken["conversations.open"] = "unknown_method"
    await outlet.edit(dm, await outlet.post(dm, Reply("Draft"), "k"), Reply("Final"))
    assert [post.text for post in slack.replies(slack.dm("UADA"))] == ["Final"]


async def test_a_response_url_is_used_five_times_and_the_rest_goes_by_dm(slack, outlet):
    address = commanded(slack)
    slack.rate_limit("response_url", nth=2, retry_after=0.05)
    for n in range(7):
        await outlet.post(address, Reply(f"Part {n}"), f"k{n}")
    assert not outlet.can_stream(address)
    assert [post.text for post in slack.posts] == [f"Part {n}" for n in range(7)]
    assert [post.only_for for post in slack.replies("CGENERAL")] == ["UADA"] * 5
    assert len(slack.replies(slack.dm("UADA"))) == 2
    assert slack.refusals == []


async def test_an_expired_response_url_gives_way_to_a_dm(slack, outlet):
    address = commanded(slack)
    slack.expire_response_urls()
    await outlet.post(address, Reply("Late"), "k")
    assert [post.channel for post in slack.posts] == [slack.dm("UADA")]


async def test_a_command_is_still_answered_if_corvid_was_just_removed(slack, outlet):
    address = commanded(slack, private=False)
    slack.members["CGENERAL"] = {"UADA"}
    await outlet.post(address, Reply("For all"), "k")
    assert [(post.is_response, post.only_for) for post in slack.posts] == [(True, "")]


async def test_a_private_file_goes_by_dm_with_a_pointer(slack, outlet):
    await outlet.post(commanded(slack), Reply("Your export", file=ANSWER), "k")
    upload, caption = slack.replies(slack.dm("UADA"))
    assert slack.files[upload.files[0]["id"]][1] == ANSWER.data
    assert caption.text == "Your export"
    assert [(p.only_for, p.files) for p in slack.replies("CGENERAL")] == [("UADA", [])]


async def test_an_interrupted_upload_is_not_repeated(slack, outlet, thread):
    part = Reply("The whole answer", file=ANSWER)
    slack.lose_response("files.completeUploadExternal")
    with pytest.raises(Unavailable):
        await outlet.post(thread, part, "k")
    assert await outlet.find(thread, part, "k", NOW) is None
    await outlet.post(thread, part, "k")
    assert [len(post.files) for post in slack.replies("CGENERAL", thread.place.thread)] == [1, 0]


@pytest.mark.parametrize(
    ("file", "instead"), [(ANSWER, "First *point*."), (File("a.zip", b"PK"), "scope files:write")]
)
async def test_a_refused_file_is_posted_as_text_or_explained(slack, outlet, thread, file, instead):
    slack.scopes.remove("files:write")
    await outlet.post(thread, Reply("Here", file=file), "k")
    assert instead in slack.posts[0].text


async def test_errors_say_whether_to_try_again(slack, outlet, thread):
    slack.rate_limit("chat.postMessage", retry_after=600)
    with pytest.raises(Unavailable):
        await outlet.post(thread, Reply("Hi"), "k")
    slack.members["CGENERAL"] = {"UADA"}
    with pytest.raises(Undeliverable, match="/invite @Corvid"):
        await outlet.post(thread, Reply("Hi"), "k")
    slack.scopes.remove("chat:write")
    with pytest.raises(Undeliverable, match=r"scope chat:write.*reinstall"):
        await outlet.post(thread, Reply("Hi"), "k")


async def test_a_long_threads_history_is_its_root_and_its_newest(slack, outlet, thread):
    slack.page_size, root = 3, thread.place.thread
    for n in range(8):
        last = slack.say("UBEN", "CGENERAL", f"{n} for <@UADA>", thread=root)
    await outlet.post(thread, Reply("Mine &amp; yours", note="Unchecked"), "k")
    remarks = await outlet.history(thread.place, 3)
    assert [(remark.name, remark.text, remark.is_own) for remark in remarks] == [
        ("Ada", "A question", False),
        ("Ben", "7 for @Ada", False),
        ("Corvid", "Mine & yours", True),
    ]
    assert remarks[1].link == (
        f"https://rookery.slack.com/archives/CGENERAL/p{last.replace('.', '')}"
        f"?thread_ts={root}&cid=CGENERAL"
    )


async def test_a_channels_history_is_its_newest_without_slacks_notices(slack, outlet):
    slack.page_size = 2
    for n in range(5):
        slack.say("UADA", "CGENERAL", f"In <#CGENERAL|>, not <#CSECRET>: {n}")
        slack.say("UBEN", "CGENERAL", "joined", subtype="channel_join")
    assert [remark.text for remark in await outlet.history(GENERAL, 3)] == [
        f"In #general, not #CSECRET: {n}" for n in (2, 3, 4)
    ]


def attached(record, **changes):
    fields = {"name": record["name"], "url": record["url_private_download"]}
    return Attachment(**fields | {"media_type": record["mimetype"]} | changes)


async def test_a_download_is_whole_or_refused_with_the_cause(slack, outlet):
    record = slack.file("notes.txt", b"x" * 100)
    assert await outlet.download(attached(record), 100) == b"x" * 100
    with pytest.raises(CorvidError, match="larger than the limit of 99 bytes"):
        await outlet.download(attached(record), 99)
    slack.scopes.remove("files:read")
    with pytest.raises(CorvidError, match="scope files:read"):
        await outlet.download(attached(record), 100)


async def test_the_token_is_not_sent_to_a_linked_files_host(slack, outlet, model):
    linked = attached(slack.file("plan.txt", b""), url=f"{model.url}/plan.txt")
    with pytest.raises(CorvidError, match="not stored in Slack"):
        await outlet.download(linked, 100)


async def test_a_channel_is_described_as_it_is_now_or_not_at_all(slack, outlet):
    assert (await outlet.describe(GENERAL)).visibility == "open"
    slack.channels["CGENERAL"]["is_pending_ext_shared"] = True
    shared = await outlet.describe(GENERAL)
    assert shared.visibility == "shared"
    slack.broken["conversations.info"] = "missing_scope"
    with pytest.raises(CorvidError, match="did not say"):
        await outlet.describe(GENERAL)
    slack.broken["conversations.info"] = "channel_not_found"
    assert await outlet.describe(GENERAL) is None


async def test_an_account_has_its_standing_roles_and_zone(slack, outlet):
    slack.groups["SOPS"] = {"UADA"}
    slack.add_user("UGIL", "Gil", guest=True)
    slack.add_user("UOLA", "Ola", team="TOTHER")
    slack.users["UBEN"]["deleted"] = True
    ada = await outlet.lookup("UADA", "")
    assert (ada.name, ada.standing, ada.roles) == ("Ada", "member", ("SOPS",))
    assert ada.timezone == "Europe/Madrid"
    assert (await outlet.lookup("UGIL", "")).standing == "guest"
    assert (await outlet.lookup("UOLA", "")).standing == "outsider"
    assert await outlet.lookup("UBEN", "") is None
    slack.broken["users.info"] = "internal_error"
    with pytest.raises(Unavailable):
        await outlet.lookup("UADA", "")


async def test_reading_follows_current_membership(slack, outlet):
    slack.page_size = 1
    slack.add_user("UGIL", "Gil", guest=True)
    slack.add_user("UNEW", "New")
    assert await outlet.can_read("UNEW", GENERAL)
    assert not await outlet.can_read("UGIL", GENERAL)
    assert await outlet.can_read("UADA", SECRET)
    assert not await outlet.can_read("UBEN", SECRET)
    slack.members["CSECRET"].remove("UADA")
    assert not await outlet.can_read("UADA", SECRET)
