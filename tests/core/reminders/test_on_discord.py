from tests.bots.discord.conftest import ada, bot, make_assistant, running, start

__all__ = ["ada", "bot", "make_assistant", "running", "start"]


async def test_reminders_arrive_long_after_their_interaction(discord, bot, ada, clock):
    [option] = discord.commands["remind"]["options"]
    for words in ("in 2 days buy the ring", "here in 2 days run: say hello"):
        asked = discord.slash(ada, discord.general, "remind", **{option["name"]: words})
        [confirmation] = await discord.until(lambda asked=asked: asked.replies)
        assert confirmation.ephemeral
    clock.advance(days=2, hours=1)
    await discord.answer(discord.general, "Hello.")
    [private] = await discord.until(lambda: discord.dm(ada).posts)
    assert "Reminder: buy the ring" in private.text
    assert not any("the ring" in post.text for post in discord.general.posts if not post.ephemeral)
