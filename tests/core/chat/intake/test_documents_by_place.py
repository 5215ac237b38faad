import pytest

from core.knowledge.library import Library
from core.types.audience import channel_audience
from core.types.events import TextDelta
from tests.servers.llm import Reply, prompt_text
from tests.waiting import until

POLICY = b"# Refund policy\n\nCustomers can get a refund within 30 days of purchase."
QUESTION = "What is our refund policy?"


async def sees_policy(chat, model, user, place=None):
    await chat.command(user, "new", place=place)
    await chat.say(user, QUESTION, place)
    return "30 days" in prompt_text(model.chat_requests[-1])


async def test_team_documents_need_a_grant_beyond_members(start, model):
    chat = await start(access={"allow_guests": True, "grants": ["partners", "trusted"]})
    await Library(chat.services).add_bytes("handbook.md", POLICY)
    for guest in ("guest", "trusted"):
        chat.person(guest, standing="guest")
    vendors, partners = chat.channel("vendors", "shared"), chat.channel("partners", "shared")
    cases = [("ana", None), ("guest", None), ("trusted", None)]
    cases += [("ana", vendors), ("trusted", vendors), ("ana", partners)]
    seen = [await sees_policy(chat, model, *case) for case in cases]
    assert seen == [True, False, True, False, False, True]


async def test_private_channels_documents_follow_its_members(chat, model):
    finance = chat.channel("finance", "private", readers=["ana"])
    await chat.assistant.place_changed(finance)
    await Library(chat.services).add_bytes("policy.md", POLICY, channel_audience(finance))
    cases = [("ana", finance), ("ana", None), ("bo", None), ("ana", chat.channel("general"))]
    assert [await sees_policy(chat, model, *case) for case in cases] == [True, True, False, False]
    chat.readers["finance"].clear()
    await chat.assistant.membership_changed("slack", "ana")
    assert not await sees_policy(chat, model, "ana")


async def test_channel_made_private_narrows_even_if_the_event_is_missed(chat, model, clock):
    general, other = chat.channel("general"), chat.channel("other")
    await chat.assistant.place_changed(general)
    await Library(chat.services).add_bytes("policy.md", POLICY, channel_audience(general))
    assert await sees_policy(chat, model, "ana", other)
    chat.channel("general", "private")
    clock.advance(seconds=11)
    assert not await sees_policy(chat, model, "bo", other)


@pytest.mark.parametrize(
    ("question", "draft", "is_shown"),
    [
        (QUESTION, "Customers can get a refund within 30 days of purchase [1].", True),
        (QUESTION, "Customers can get a refund within 90 days of purchase [1].", False),
        ("Who won the World Cup in 2018?", "France won it.", False),
    ],
)
async def test_tied_channel_shows_only_grounded_answers(start, model, question, draft, is_shown):
    chat = await start(places={"help": {"documents": ["public"], "staff_role": "S1"}})
    await Library(chat.services).add_bytes("policy.md", POLICY, collection="public")
    model.fallback = Reply(draft, chunk_delay=0.1)
    reply = await chat.say("ana", question, chat.channel("help"))
    assert [draft in version.text for version in reply.versions] == [is_shown]
    assert ("Ask a human" in reply.buttons) != is_shown
    assert "web_search" not in str(model.chat_requests)


async def test_stop_shows_no_unchecked_draft_in_a_tied_channel(start, model):
    chat = await start(places={"help": {"documents": ["public"]}})
    model.fallback = Reply("Refunds are free " * 100, chunk_delay=0.1)
    await chat.send("ana", QUESTION, chat.channel("help"))
    drafted = []
    chat.services.watchers[chat.last_turn.id] = drafted.append
    await until(lambda: any(isinstance(event, TextDelta) for event in drafted))
    await chat.command("ana", "stop")
    assert sorted(post.text for post in chat.posts) == ["Stopped.", "Stopping."]
