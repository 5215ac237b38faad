"""Messages, through the real slack-bolt and the whole core, to replies."""

import re

import pytest

from core.store import turns
from core.types.events import Done, ToolStarted
from tests.bots.slack.helpers import answer, last_prompt, settle
from tests.servers.llm import Reply, call
from tests.waiting import until


async def test_a_dm_is_answered_with_a_tool_and_traced(slack, model, start):
    services = await start()
    model.queue(call("calculator", expression="2850 * 0.15"), "It is **427.5**.")
    slack.say_in_dm("UADA", "What is 15% of 2850?")
    post = await answer(slack, slack.dm("UADA"))
    assert (post.text, post.thread) == ("It is *427.5*.", "")
    assert "427.5" in last_prompt(model)
    assert slack.posts == [post]
    assert slack.refusals == []

    async def trace():
        events = await services.db.call(turns.events, post.buttons["Why?"]["value"])
        return events and isinstance(events[-1], Done) and events

    assert any(isinstance(event, ToolStarted) for event in await until(trace))


@pytest.mark.parametrize("mention_first", [False, True])
async def test_a_mentions_twin_events_are_one_turn(slack, model, start, mention_first):
    await start()
    model.queue(Reply("Ready.", chunks=["Ready."]), "Still here.")
    ts = slack.mention("UADA", "CGENERAL", "are you awake?", mention_first=mention_first)
    await answer(slack, "CGENERAL", ts)
    slack.mention("UADA", "CGENERAL", "and now?", thread=ts)
    await answer(slack, "CGENERAL", ts, nth=2)
    assert [post.text for post in slack.posts] == ["Ready.", "Still here."]
    assert len(model.chat_requests) == 2
    assert last_prompt(model).count("are you awake?") == 1


async def test_a_streamed_reply_continues_in_new_messages_and_arrives_whole(slack, model, start):
    await start()
    lines = [f"Line {n:03} is one of the many in this long answer.\n" for n in range(190)]

    def stream():
        yield lines[0]
        while not slack.posts:  # the rest comes once a draft shows
            yield ""
        yield from lines[1:]

    model.queue(Reply("".join(lines), chunks=stream(), chunk_delay=0.002))
    ts = slack.mention("UADA", "CGENERAL", "hello")
    await answer(slack, "CGENERAL", ts)
    parts = slack.replies("CGENERAL", ts)
    assert "\n".join(post.text for post in parts) == "".join(lines).strip()
    assert parts == slack.posts
    assert parts[0].edits
    assert slack.refusals == []


async def test_a_rate_limited_part_arrives_once_and_in_order(slack, model, start):
    await start()
    text = "\n\n".join(f"Part{n} " + "word " * 450 for n in range(4))
    model.queue(Reply(text, chunks=[text]))
    slack.rate_limit("chat.postMessage", nth=2, retry_after=0.8)
    slack.say_in_dm("UADA", "hello")
    await answer(slack, slack.dm("UADA"))
    assert [post.text.split()[0] for post in slack.posts] == [f"Part{n}" for n in range(4)]


async def test_a_very_long_answer_comes_with_a_file(slack, model, start):
    await start()
    text = "\n\n".join(f"Paragraph {n} " + "word " * 100 for n in range(60)).strip()
    model.queue(Reply(text, chunks=[text]))
    ts = slack.mention("UADA", "CGENERAL", "hello")
    await answer(slack, "CGENERAL", ts)
    [[file]] = await until(lambda: [p.files for p in slack.replies("CGENERAL", ts) if p.files])
    assert slack.files[file["id"]][1].decode() == text


async def test_tables_and_cjk_emphasis_are_rendered(slack, model, start):
    await start()
    model.queue("会議は**金曜日**です。\n\n| Bird | Span |\n|-|-|\n| Raven | 130 |\n| Jay | 5 |")
    slack.say_in_dm("UADA", "hello")
    post = await answer(slack, slack.dm("UADA"))
    assert post.blocks[0]["text"]["text"] == (
        "会議は\u200b*金曜日*\u200bです。\n\n"
        "```\nBird   Span\n-----  ----\nRaven  130\nJay    5\n```"
    )


async def test_a_models_text_pings_nobody_on_sends_or_edits(slack, model, start):
    await start()
    text = "@everyone @here <!channel> <!subteam^SOPS> <@UBEN> `@here` [x](!here) " * 4
    model.queue(Reply(text, chunk_delay=0.01))
    ts = slack.mention("UADA", "CGENERAL", "hello")
    assert "everyone" in (await answer(slack, "CGENERAL", ts)).text
    assert slack.pings == []


@pytest.mark.parametrize("as_attachment", [False, True])
async def test_the_prompt_holds_an_alerts_root_once(slack, model, start, as_attachment):
    await start()
    said = "The backup failed with code 17."
    fields = (
        {"attachments": [{"text": said, "fallback": said}]} if as_attachment else {"text": said}
    )
    root = slack.alert("CGENERAL", **fields)
    for nth in (1, 2):
        slack.mention("UADA", "CGENERAL", "which code?", thread=root)
        await answer(slack, "CGENERAL", root, nth)
        assert last_prompt(model).count(said) == 1


async def test_it_follows_up_in_its_thread_without_butting_in(slack, model, start):
    await start()
    slack.say("UBEN", "CGENERAL", "Lunch, anyone?")
    ts = slack.mention("UADA", "CGENERAL", "hello")
    await answer(slack, "CGENERAL", ts)
    slack.say("UADA", "CGENERAL", "tell me more", thread=ts)
    await answer(slack, "CGENERAL", ts, nth=2)
    slack.say("UADA", "CGENERAL", "<@UBEN> did you see a &lt; b?", thread=ts)
    slack.mention("UBEN", "CGENERAL", "thanks", thread=ts)
    await answer(slack, "CGENERAL", ts, nth=3)
    assert len(slack.posts) == 3
    assert re.search(r"Ada.*@Ben did you see a (<|&lt;) b\?", last_prompt(model))
    assert last_prompt(model).count("Lunch, anyone?") == 1


async def test_a_group_dm_is_a_private_channel(slack, model, start):
    slack.add_channel("CGROUP", "mpdm-ada--ben", ["UADA", "UBEN"], private=True, is_mpim=True)
    await start()
    slack.say_in_dm("UADA", "I am planning a surprise picnic.")
    await answer(slack, slack.dm("UADA"))
    slack.say("UADA", "CGROUP", "hello, Ben")
    ts = slack.mention("UADA", "CGROUP", "What am I planning?")
    assert [await answer(slack, "CGROUP", ts)] == slack.replies("CGROUP")
    assert "picnic" not in last_prompt(model)


async def test_a_file_a_voice_clip_and_a_forwarded_message_are_read(slack, model, start):
    await start()
    model.transcript = "The gate code is 4471."
    clip = slack.file("audio_message.webm", b"sound", "video/webm", subtype="slack_audio")
    notes = slack.file("notes.txt", b"The launch is on Thursday.")
    from_afar = {"id": notes["id"], "file_access": "check_file_info"}
    quote = {"is_share": True, "author_name": "Ben", "text": "Bring ladders", "ts": "1.5"}
    slack.say_in_dm("UADA", "", files=[clip, from_afar], attachments=[quote])
    await answer(slack, slack.dm("UADA"))
    assert all(word in last_prompt(model) for word in ("4471", "Thursday", "ladders"))


async def test_quick_messages_are_answered_in_order_however_slow_a_look_up(slack, model, start):
    await start()
    model.fallback = lambda body: " ".join(
        re.findall(r"number \d", body["messages"][-1]["content"])
    )
    slack.delays["files.info"] = 0.2
    slow = {"id": slack.file("a.txt", b"Text.")["id"], "file_access": "check_file_info"}
    slack.say_in_dm("UADA", "number 1", files=[slow])
    slack.say_in_dm("UADA", "number 2")
    await until(lambda: any("number 2" in post.text for post in slack.posts))
    said = re.findall(r"number \d", " ".join(post.text for post in slack.posts))
    assert (said[0], said[-1]) == ("number 1", "number 2")


@pytest.mark.parametrize("outcome", ["unknown_method", "internal_error", "user_not_found", {}])
async def test_a_member_is_answered_whatever_optional_methods_say(slack, start, outcome):
    optional = ["users.info", "conversations.info", "usergroups.list", "conversations.replies"]
    slack.broken = dict.fromkeys([*optional, "conversations.members"], outcome)
    await start()
    ts = slack.mention("UADA", "CGENERAL", "hello")
    slack.say_in_dm("UBEN", "hello")
    slack.command("UBEN", "CSECRET", "hello")
    for channel, thread in [("CGENERAL", ts), (slack.dm("UBEN"), ""), ("CSECRET", "")]:
        assert (await answer(slack, channel, thread)).text == "Hello."


async def test_an_oversized_message_or_file_is_refused_unread(slack, model, start):
    await start()
    slack.say_in_dm("UADA", "a" * 20_001)
    assert "up to 20,000" in (await until(lambda: slack.posts))[0].text
    assert model.requests == []
    huge = slack.file("dump.txt", b"The code is 4471.", size=20_000_001)
    slack.say_in_dm("UADA", "Read this.", files=[huge])
    assert "the limit is 20 MB" in (await answer(slack, slack.dm("UADA"))).text
    assert "4471" not in last_prompt(model)


async def test_a_flood_of_mentions_costs_few_look_ups(slack, model, start, monkeypatch):
    monkeypatch.setattr("bots.slack.cache._PATIENCE_SECONDS", 30)  # a busy machine needs longer
    monkeypatch.setattr("tests.servers.slack.link.ACK_SECONDS", 60)  # so the event comes once
    await start()
    crowd = " ".join(f"<@U{n}> <#C{n}|>" for n in range(1000))
    slack.say_in_dm("UADA", f"<@UBEN> {crowd}")
    await answer(slack, slack.dm("UADA"))
    assert "@Ben @U0 #C0" in last_prompt(model)
    assert len(slack.calls_to("users.info")) + len(slack.calls_to("conversations.info")) < 110


async def test_other_apps_are_never_answered(slack, start):
    await start()
    slack.say_in_dm("UBEN", "beep", bot_id="B0OTHER")
    slack.mention("UBEN", "CGENERAL", "beep", bot_id="B0OTHER")
    await settle(slack)
    slack.say_in_dm("UBEN", "hello")
    assert [await answer(slack, slack.dm("UBEN"))] == slack.posts
