from tests.sample_sheets import tickets
from tests.servers.llm import call
from tests.waiting import until

SQL = "SELECT team, count(*) AS tickets FROM tickets GROUP BY 1"


async def test_a_sheet_comes_back_as_files_once_though_a_response_is_lost(slack, start, model):
    await start()
    chart = call("send_chart", sql=SQL, title="Teams")
    model.queue(chart, call("send_table", sql=SQL, name="by_team.csv"), "Here they are.")
    slack.lose_response("files.completeUploadExternal")
    file = slack.file("tickets.csv", tickets())
    thread = slack.mention("UADA", "CGENERAL", "Chart this", files=[file])
    await until(lambda: [p for p in slack.replies("CGENERAL", thread) if "by_team.csv" in p.text])
    shared = [file for post in slack.replies("CGENERAL", thread) for file in post.files]
    assert [file["name"] for file in shared] == ["teams.png", "by_team.csv"]
    assert b'"Billing",334' in slack.files[shared[1]["id"]][1]
