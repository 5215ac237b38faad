import asyncio

import pytest

from core.app.assistant import Assistant
from core.delivery.abridging import abridged
from core.types.messages import Message
from core.types.outlet import Reply as Shown
from core.types.outlet import Undeliverable
from tests.chat import Chat
from tests.servers.llm import Reply
from tests.waiting import until


def slow(*chunks):
    return Reply("".join(chunks), chunks=list(chunks), chunk_delay=0.5)


async def test_draft_streams_in_place_and_ends_with_buttons(chat, model):
    model.queue(slow("Rooks ", "nest ", "in ", "colonies."))
    post = await chat.say("ana", "Tell me about rooks")
    assert len(chat.posts) == 1
    assert len(post.versions) > 1
    assert post.text == "Rooks nest in colonies."
    assert list(post.buttons) == ["👍", "👎", "Why?"]


async def test_deleted_draft_is_posted_afresh(chat, model):
    model.queue(slow("Rooks ", "nest ", "in ", "colonies."))
    await chat.send("ana", "Tell me about rooks")
    await until(lambda: chat.posts)
    chat.posts.clear()
    await chat.settle()
    assert [post.text for post in chat.posts] == ["Rooks nest in colonies."]


async def test_very_long_answer_comes_as_a_summary_with_a_file(chat, model):
    sections = (f"## Part {n}\n\n```sh\n# no heading\n```\n\n" + "On crows. " * 500 for n in "ABC")
    text = "\n\n".join(["Crows are clever.", *sections]).strip()
    model.queue(Reply(text, chunks=[text]))
    await chat.say("ana", "Tell me everything")
    summary, file = chat.posts
    assert summary.text == "Crows are clever.\n\n- Part A\n- Part B\n- Part C"
    assert file.versions[-1].file.data.decode() == text


@pytest.mark.parametrize(
    "text", ["Crows. Rooks.\n\n" * 2000, "鴉" * 20_000, "```\n" + "x = 1\n" * 4000], ids=range(3)
)
def test_any_long_text_has_a_short_summary(text):
    assert abridged(text)[:3] == text[:3]
    assert len(abridged(text)) < 2000


async def test_lost_response_is_found_and_not_posted_again(chat, model):
    chat.faults = [(ConnectionError(), True)]
    await chat.send("ana", "hi")
    await until(lambda: chat.last_turn.status == "done")
    assert [post.text for post in chat.posts] == ["Hello."]


async def test_platform_outage_costs_no_attempt_and_no_model_call(chat, model, clock):
    chat.faults = [(ConnectionError(), False)] * 5
    await chat.send("ana", "hi")
    await until(lambda: clock.advance(seconds=2) or chat.last_turn.status == "done")
    assert [post.text for post in chat.posts] == ["Hello."]
    assert len(model.requests) == 1


async def test_reply_that_can_never_be_posted_ends_the_turn(chat):
    chat.faults = [(Undeliverable("Missing permission: Send Messages."), False)] * 2
    await chat.say("ana", "hi")
    assert chat.last_turn.error == "Not delivered: Missing permission: Send Messages."


async def test_restart_mid_draft_edits_the_same_message(make_services, model):
    model.queue(slow("First ", "try ", *["more "] * 60), "Second try.")
    async with Assistant(make_services()).running() as first:
        chat = Chat(first)
        await chat.send("ana", "Tell me about rooks")
        await until(lambda: chat.posts)
    chat.attach(second := Assistant(make_services()))
    async with second.running():
        await chat.settle()
    assert [post.text for post in chat.posts] == ["Second try."]


async def test_message_that_keeps_crashing_is_set_aside_with_an_apology(chat, model):
    crashes = []

    def crash(event):
        crashes.append(event)
        raise RuntimeError

    async with asyncio.timeout(60):
        chat.services.work.pinned_to = "nobody"
        await chat.send("ana", "hi")
        chat.services.watchers[chat.last_turn.id] = lambda e: e.type == "routed" and crash(e)
        chat.services.work.pinned_to = None
        await until(lambda: chat.last_turn.status == "failed")
    assert len(crashes) == 3
    assert chat.last_turn.id in chat.posts[0].text
    assert (await chat.say("ana", "hi")).text == "Hello."


async def test_sending_a_key_twice_posts_once(chat):
    address = chat.message("ana").address
    for text in ("Stand up.", "Stand up.", "Stand up now."):
        await chat.services.delivery.send(address, Shown(text), "reminder:1")
    assert [[shown.text for shown in post.versions] for post in chat.posts] == [
        ["Stand up.", "Stand up now."]
    ]


async def test_amending_a_long_answer_removes_its_spare_parts(chat, model):
    model.queue("word " * 1000)
    await chat.say("ana", "Go on at length")
    assert len(chat.posts) == 3
    assert (await chat.services.delivery.amend(chat.last_turn, Shown("Corrected."))).edited
    assert [post.text for post in chat.posts] == ["Corrected."]


async def test_api_user_gets_a_notice_once_with_the_next_answer(assistant):
    message = Message.direct("hi", "ana", "api")
    for _ in range(2):
        await assistant.services.delivery.send(
            message.address, Shown("Water the fern."), "reminder:1"
        )
    assert (await assistant.ask(Message.direct("hi", "bo", "api"))).notices == []
    assert (await assistant.ask(message)).notices == ["Water the fern."]
    assert (await assistant.ask(Message.direct("hi", "ana", "api"))).notices == []
