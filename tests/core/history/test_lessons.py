"""What a research run noted from the chat follows the chat's rights."""

from core.memory.episodes import store_episode
from core.types.messages import Message


async def test_a_lesson_from_a_channel_is_recalled_only_while_it_can_be_read(team, slack):
    await team.start()
    await team.index("CENG")
    caller = await team.services.directory.caller_of(Message.direct("", "UBEN", "slack"))
    lesson = "Goal: the history of job queues\nLessons: search for Zebracorn"
    assert await store_episode(team.services, caller, lesson, ["channel:slack:CENG"])
    assert "Zebracorn" in await team.ask("UBEN", None, "!research the history of job queues")

    await team.do(lambda: slack.make_private("CENG"))
    await team.do(lambda: slack.remove("UBEN", "CENG"))
    assert "Zebracorn" not in await team.ask("UBEN", None, "!research the history of job queues")
