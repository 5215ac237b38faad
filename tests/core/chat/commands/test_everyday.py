from core.chat.commands import running
from core.types.messages import Message
from tests.servers.llm import prompt_text


async def test_help_lists_admin_commands_to_admins_alone(start):
    chat = await start(access={"admins": ["boss"]})
    plain, admin = [(await chat.command(user, "help")).text for user in ("ana", "boss")]
    assert "/corvid ask question" in plain
    assert ("/corvid admin" in plain, "/corvid admin" in admin) == (False, True)


async def test_timezone_is_kept_and_a_wrong_one_is_named(chat):
    assert "Asia/Tokyo" in (await chat.command("ana", "timezone", "tokyo")).text
    assert "don't know" in (await chat.command("ana", "timezone", "Narnia")).text
    assert "Asia/Tokyo" in (await chat.command("ana", "timezone")).text


async def test_usage_counts_the_person_alone(chat):
    await chat.say("bo", "hi")
    turn = chat.last_turn
    spent = turn.prompt_tokens + turn.completion_tokens
    assert f"used {spent} of 2,000,000" in (await chat.command("bo", "usage")).text
    assert "used 0 of" in (await chat.command("ana", "usage")).text


async def test_new_clears_the_history_of_where_it_was_typed(start, model):
    chat = await start(agent={"memory_tokens": 0})
    general = chat.channel("general")
    await chat.say("ana", "Define rook", general)
    await chat.command("ana", "new", place=general)
    await chat.say("ana", "Another one", general)
    assert "rook" not in prompt_text(model.chat_requests[-1])


async def test_private_ask_belongs_to_the_dm(chat, model):
    general = chat.channel("general")
    await chat.command("ana", "ask", "Plan a surprise picnic", general)
    await chat.say("ana", "What did I ask about the surprise?", general)
    assert "picnic" not in prompt_text(model.chat_requests[-1])
    await chat.say("ana", "What did I ask about the surprise?")
    assert "picnic" in prompt_text(model.chat_requests[-1])


async def test_summary_links_to_real_messages_only(chat, model):
    thread = chat.thread(chat.channel("general"))
    for user, text in [("ana", "Ship on Friday?"), ("bo", "Agreed.")]:
        await chat.send(user, text, thread, called=False)
    model.queue("- Shipping on Friday [1, 2, 9]")
    summary = await chat.say("cy", "summarize", thread)
    links = "".join(f" [↗](https://chat.test/{message.id})" for message in chat.said[:2])
    assert (summary.text, summary.address.private) == (f"- Shipping on Friday{links}", True)


async def test_a_commands_reply_outlasts_an_outage_of_hours(chat, clock, monkeypatch):
    monkeypatch.setattr(running, "_QUICK_TRIES", 1)
    chat.faults = [(OSError(), False)] * 2
    assert await chat.command("ana", "usage") is None
    for _ in range(2):
        clock.advance(hours=2)
        chat.services.work.wake()
        await chat.settle()
    assert ["You have used" in post.text for post in chat.posts] == [True]


async def test_terminal_takes_commands_after_a_slash_only(assistant):
    assert (await assistant.ask(Message.direct("/help", "ana"))).source == "command"
    for text in ("help", "/etc/hosts is what?", "!important in CSS"):
        assert (await assistant.ask(Message.direct(text, "ana"))).response == "Hello."
