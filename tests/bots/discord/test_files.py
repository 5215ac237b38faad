from tests.sample_sheets import tickets
from tests.servers.discord import File
from tests.servers.llm import call

SQL = "SELECT team, count(*) AS tickets FROM tickets GROUP BY 1"


async def test_a_sheet_comes_back_as_a_chart_and_a_workbook(discord, start, model, ada):
    await start()
    await discord.until(lambda: discord.ready)
    chart = call("send_chart", sql=SQL, title="Teams")
    model.queue(chart, call("send_table", sql=SQL, name="by_team.xlsx"), "Here they are.")
    discord.mention(ada, discord.general, "Chart this", files=[File("tickets.csv", tickets())])

    def sent():
        return [file for reply in discord.replies(discord.general) for file in reply.files]

    await discord.until(lambda: len(sent()) == 2)
    assert {file.name: file.data[:2] for file in sent()} == {
        "teams.png": b"\x89P",
        "by_team.xlsx": b"PK",
    }
