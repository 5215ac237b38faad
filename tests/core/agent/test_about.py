import json
from dataclasses import replace

from core.knowledge.library import Library
from tests.servers.llm import prompt_text


async def test_it_knows_what_it_can_do_here_and_for_whom(start, model):
    chat = await start(access={"admins": ["slack:ada"]})
    await Library(chat.services).add_bytes("handbook.md", b"Leave is 30 days.")
    sums = chat.services.tools.get("calculator")
    chat.services.tools.add(replace(sums, name="jira_search", group="mcp", server="jira"))
    await chat.say("ana", "What can you do?")
    prompt = prompt_text(model.chat_requests[-1])
    told = ("/corvid remind", "handbook.md", "jira_search", "Only the asker", "no LaTeX", "alone")
    assert [text for text in told if text not in prompt] == []
    assert "/corvid admin" not in prompt
    await chat.say("ada", "Write a haiku", chat.channel("general"))
    system = model.chat_requests[-1]["messages"][0]["content"]
    assert all(text in system for text in ("an open channel on Slack", "admin", "jira"))


async def test_a_greeting_stays_cheap(chat, model):
    await Library(chat.services).add_bytes("handbook.md", b"Leave is 30 days.")
    await chat.say("ana", "hi")
    (request,) = model.chat_requests
    assert len(json.dumps([request["messages"], request["tools"]])) < 1000
