import pytest

from core.store import work
from core.types.messages import Remark
from tests.servers.llm import prompt_text
from tests.waiting import until


async def answered(chat, user, text, place, **fields):
    before = len(chat.posts)
    await chat.say(user, text, place, **{"called": False} | fields)
    return any("👍" in post.buttons for post in chat.posts[before:])


async def test_channel_needs_a_mention_unless_set_to_always_answer(start):
    chat = await start(places={"ask": {"always_answer": True}})
    assert not await answered(chat, "ana", "Lunch?", chat.channel("general"))
    assert await answered(chat, "ana", "Lunch?", chat.channel("ask"))
    assert not await answered(chat, "ana", "@bo lunch?", chat.channel("ask"), to_others=True)


async def test_follows_a_thread_without_butting_in(chat):
    thread = chat.thread(chat.channel("general"))
    script = [
        ("ana", "Anyone here?", {}, False),
        ("ana", "Name a bird", {"called": True}, True),
        ("ana", "Another one", {}, True),
        ("bo", "@ana nice, lunch?", {"to_others": True}, False),
        ("ana", "Sure, at noon", {}, False),
        ("bo", "Where?", {}, False),
        ("ana", "Which of them is the largest?", {}, True),
        ("bo", "And the smallest?", {}, True),
        ("ana", "I knew that", {}, False),
    ]
    for user, text, fields, expected in script:
        assert await answered(chat, user, text, thread, **fields) is expected, text


async def test_prompt_knows_who_said_what_and_holds_the_root_once(chat, model):
    thread = chat.thread(chat.channel("ops"))
    await chat.say("alerts", "The backup failed with code 17.", thread, called=False)
    root = Remark(id=chat.said[0].id, user_id="alerts", name="alerts", text=chat.said[0].text)
    await chat.say("bo", "That is the disk again", thread, called=False)
    await chat.say("ana", "which code?", thread, replied_to=root)
    await chat.say("cy", "and why?", thread)
    for body in model.chat_requests:
        assert prompt_text(body).count("code 17") == 1
    prompt = prompt_text(model.chat_requests[-1])
    assert all(prompt.count(line) == 1 for line in ("bo: That is the disk", "ana: which code?"))


async def test_same_message_twice_is_one_turn(start, model):
    chat = await start(limits={"messages_per_minute": 1})
    await chat.say("ana", "hi", id="1.5")
    assert await chat.say("ana", "hi", id="1.5") is None
    assert len(model.requests) == 1


@pytest.mark.parametrize("ending", ["staff", "solved"])
async def test_help_desk_follows_its_author_until_the_end(start, ending):
    chat = await start(places={"forum": {"help_desk": True, "staff_role": "S1"}})
    post = chat.thread(chat.channel("forum"))
    chat.person("mod", roles=("S1",))
    assert await answered(chat, "ana", "It won't start", post, opens_post=True)
    assert not await answered(chat, "bo", "Same here?", post)
    assert await answered(chat, "ana", "Still broken", post)
    if ending == "staff":
        assert not await answered(chat, "mod", "Looking into it", post)
    assert not await answered(chat, "ana", "Any news?", post, solved=ending == "solved")


async def test_stop_sends_it_away_from_a_thread_that_it_started(chat):
    thread = chat.thread(chat.channel("general"))
    root = {"replied_to": Remark(id="root", user_id="bot", name="", text="", is_own=True)}
    assert await answered(chat, "ana", "Name a bird", thread, **root)
    await chat.command("ana", "stop", place=thread)
    assert any("stay out" in post.text for post in chat.posts)
    assert not await answered(chat, "ana", "Anyone else?", thread, **root)


async def test_a_thread_is_let_go_with_its_last_trace(chat, clock):
    threads = [chat.thread(chat.channel("general"), name) for name in ("old", "new")]
    for thread in threads:
        await chat.say("ana", "Name a bird", thread)
        clock.advance(days=20)
    work_id = await chat.services.work.enqueue("retention", {})
    await until(lambda: chat.services.db.run(work.get, work_id).status == "done")
    assert [await answered(chat, "ana", "Another?", thread) for thread in threads] == [False, True]
