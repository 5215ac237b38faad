"""The memory commands, through the real discord.py."""


async def test_a_person_sees_exports_and_erases_their_memory_in_private(discord, bot, ada, bob):
    async def slash(name, expected, **options):
        asked = discord.slash(ada, discord.general, name, **options)
        await discord.until(lambda: any(expected in reply.text for reply in asked.replies))

    await slash("remember", "I'll remember", text="I keep bees.")
    await slash("memory", "I keep bees.")
    await slash("memory", "in this file", text="export")
    await slash("memory", "can't be undone", text="erase")
    await slash("memory", "Everything is erased", text="erase confirm")
    await slash("memory", "nothing about you")
    assert discord.replies(discord.general, seen_by=bob) == []
    assert discord.refused == []
