import asyncio
import csv
import io
import json
import zipfile
from base64 import b64decode
from datetime import date
from pathlib import Path

import pytest
from PIL import Image
from python_calamine import CalamineWorkbook

from core.app.assistant import Assistant
from core.base.errors import CorvidError
from core.delivery.files import file_name
from core.store.dashboard import ChatFile
from core.store.returned_files import ReturnedFile
from core.tables.charts import Chart, draw
from core.types.messages import message_ref
from tests.bots.test_api import client_of
from tests.chat import Chat
from tests.conftest import GROQ_KEY
from tests.sample_sheets import tickets
from tests.servers.llm import call, prompt_text
from tests.stored import all_bytes, rows
from tests.waiting import until

RISKY = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "a;=1", "http://a.test"]
SCRIPT = {"name": "hello.py", "text": "print('hi')\n"}
TWO_FILES = [call("send_file", **SCRIPT), call("send_file", name="b.md", text="# B")]


def sent(chat):
    return [post.versions[0].file for post in chat.posts if post.versions[0].file]


async def test_a_chart_goes_after_the_answer(chat, model, attach):
    sql = "SELECT team, count(*) AS tickets FROM tickets GROUP BY 1"
    model.queue(call("send_chart", sql=sql, title="Tickets / team"), "Billing has 334.")
    await chat.say("ana", "Chart them by team", attachments=attach("tickets.csv", tickets()))
    assert "send_chart" in str(model.chat_requests[0]["tools"])
    assert "| Billing | 334 |" in prompt_text(model.chat_requests[1])
    (chart,) = sent(chat)
    assert (chart.name, chat.posts[0].text) == ("tickets-team.png", "Billing has 334.")
    assert Image.open(io.BytesIO(chart.data)).size == (1600, 900)


@pytest.mark.filterwarnings("error")  # as for a letter that no font has, or a failed layout
@pytest.mark.parametrize("kind", ["bar", "stacked_bar", "line", "pie"])
def test_labels_in_other_scripts_are_drawn(kind):
    names = ["営業部", "研发", "마케팅", "Продажи", "المبيعات", "बिक्री", "ขาย", "$5 to $9 🎉", None]
    picture = draw(Chart(kind, "売上"), ["部門", "n"], list(zip(names, range(1, 10), strict=True)))
    assert picture.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("kind", "data", "said"),
    [
        ("bar", [], "no rows"),
        ("bar", [("a", "b")], "columns of numbers"),
        ("bar", [("a", 1), ("a", 2)], "repeat"),
        ("pie", [("a", 1), ("b", -2)], "positive"),
        ("scatter", [("a", 1)], "a number or a date"),
    ],
)
def test_a_chart_that_would_mislead_is_refused(kind, data, said):
    with pytest.raises(CorvidError, match=said):
        draw(Chart(kind, "Title"), ["x", "y"], data)


async def test_cells_that_a_spreadsheet_would_run_stay_text(chat, use):
    sql = f"SELECT unnest({RISKY}) AS \"=x\", -1.5 AS n, DATE '2026-01-02' AS d, 1e17::int8 AS id"
    for name in ("out.csv", "out.xlsx"):
        await use("send_table", sql=sql, name=name)
    await use("send_file", name="typed.csv", text="a,b\n=1+1,-4")
    text, book, typed = (file.data for file in sent(chat))
    header, *body = csv.reader(io.StringIO(text.decode("utf-8-sig")))
    assert [header[0], *(row[0] for row in body)] == [
        *(f"'{cell}" for cell in ["=x", *RISKY[:4]]),
        *RISKY[4:],
    ]
    assert b'"a;=1",-1.5,"2026-01-02"' in text and b'"\'=1+1",-4' in typed
    _, *body = CalamineWorkbook.from_filelike(io.BytesIO(book)).get_sheet_by_index(0).to_python()
    assert body == [[cell, -1.5, date(2026, 1, 2), str(10**17)] for cell in RISKY]
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml")


async def test_a_file_has_every_row_or_is_refused(chat, use):
    assert "of 5000 rows" in await use("send_table", sql="FROM range(5000)", name="all.csv")
    assert "at most" in await use("send_table", sql="FROM range(500001)", name="more.csv")
    assert [file.data.count(b"\n") for file in sent(chat)] == [5001]


async def test_a_workbook_and_a_chart_hold_no_secret(chat, use):
    for key in (GROQ_KEY, "[secret]"):
        await use("send_chart", sql=f"SELECT '{key}' AS \"{key}\", 1 AS n", title=key)
    await use("send_table", sql=f"SELECT '{GROQ_KEY}' AS a, ['{GROQ_KEY}'] AS b", name="keys.xlsx")
    chart, masked_by_hand, book = (file.data for file in sent(chat))
    assert chart == masked_by_hand
    _, row = CalamineWorkbook.from_filelike(io.BytesIO(book)).get_sheet_by_index(0).to_python()
    assert row[0] == "[secret]" and "[secret]" in row[1]


async def test_a_text_is_offered_when_asked_for_and_holds_no_secret(chat, model):
    model.queue(call("send_file", name="../../.env", text=f"KEY={GROQ_KEY}"), "Here.")
    await chat.say("ana", "Give me the settings as a file")
    assert "send_file" in str(model.chat_requests[0]["tools"])
    assert [(file.name, file.data) for file in sent(chat)] == [("env", b"KEY=[secret]")]


async def test_the_model_can_ask_for_the_tools(chat, model):
    model.queue(call("more_tools", need="attach a file and draw a graph"), "Fine.")
    await chat.say("ana", "Bitte schick mir das")
    assert all(name in str(model.chat_requests[1]["tools"]) for name in ("send_file", "send_chart"))


@pytest.mark.parametrize(
    ("wanted", "name"),
    [
        ("C:\\x\\a b.txt", "a_b.txt"),
        ("a\u202etxt.sh", "atxt.sh"),
        ("..", "file.txt"),
        ("売上.csv",) * 2,
    ],
)
def test_a_name_is_safe_to_save_under(wanted, name):
    assert file_name(wanted) == name


@pytest.mark.parametrize("has_arrived", [True, False])
async def test_each_file_is_posted_once_across_a_crash(make_services, model, has_arrived):
    model.queue(*TWO_FILES, "Here they are.")
    async with Assistant(make_services()).running() as first:
        chat, is_stuck = Chat(first), asyncio.Event()
        post = chat.post

        async def post_and_hang(address, part, key):
            if not (part.file and sent(chat)):
                return await post(address, part, key)
            if has_arrived:
                await post(address, part, key)
            is_stuck.set()
            raise OSError

        async def never_found(*_):
            raise OSError

        chat.post, chat.find = post_and_hang, never_found
        await chat.send("ana", "Send both")
        await until(is_stuck.is_set)
    del chat.post, chat.find
    chat.attach(second := Assistant(make_services()))
    async with second.running():
        await until(lambda: chat.last_turn.status == "done")
    assert sorted(file.name for file in sent(chat)) == ["b.md", "hello.py"]
    assert len(chat.posts) == 3


async def test_the_api_gives_a_file_once_and_keeps_no_copy(chat, model):
    model.queue(call("send_file", **SCRIPT), "Here.")
    api = client_of(chat.assistant)
    (file,) = (await api.post("/chat", json={"query": "Write hello.py"})).json()["files"]
    assert (file["name"], b64decode(file["data"]).decode()) == tuple(SCRIPT.values())
    assert (await api.post("/chat", json={"query": "Thanks"})).json()["files"] == []
    assert not rows(chat.services, ReturnedFile)


async def test_the_dashboards_chat_gets_every_file(chat, model):
    from core.admin.insight import chat as talking
    from core.admin.insight.viewer import Viewer

    model.queue(*TWO_FILES, "Here they are.")
    await talking.send(Viewer(chat.services), "a" * 12, "Send both", [])
    await chat.settle()
    assert sorted(file.name for file in rows(chat.services, ChatFile)) == ["b.md", "hello.py"]


@pytest.mark.slow
def test_the_terminal_saves_a_file_and_writes_over_none(corvid, model):
    model.queue(*[call("send_file", **SCRIPT), "Here."] * 2)
    assert "corvid-files/hello.py" in corvid("ask", "Write hello.py").stderr
    (file,) = json.loads(corvid("ask", "Write it again", "--json").stdout)["files"]
    assert (Path(file["path"]).name, Path(file["path"]).read_text()) == (
        "hello-2.py",
        SCRIPT["text"],
    )


class TestWorkspace:
    @pytest.fixture
    async def chat(self, start):
        settings = {"workspace": {"enabled": True}, "access": {"admins": ["slack:ana"]}}
        return await start(critic={"review": "never"}, **settings)

    async def test_an_attachment_appears_and_goes_with_its_message(self, chat, model, use, attach):
        for user, text in [("ana", "Quuxfirst"), ("ana", "Quuxsecond"), ("bo", "Quuxthird")]:
            await chat.say(user, "Keep this", attachments=attach("my notes.txt", text))
        assert "in the workspace, as my_notes-2.txt" in prompt_text(model.chat_requests[1])
        assert await use("read_file", path="my_notes.txt") == "Quuxfirst"
        await chat.services.erasure.erase([message_ref(chat.said[0].place, chat.said[0].id)])
        assert all_bytes(chat.services.settings.home / "workspaces") == b"Quuxsecond"

    async def test_a_file_there_can_be_sent_and_no_other(self, chat, use, attach):
        binary, sheet = attach("a.bin", b"\0\xff\1"), attach("b.csv", "a;b\n=1+1;-2")
        await use("send_workspace_file", path="/workspace/a.bin", attachments=binary + sheet)
        await use("send_workspace_file", path="b.csv")
        assert "outside" in await use("send_workspace_file", path="../../corvid.db")
        assert "admins" in await use("send_workspace_file", "bo", path="a.bin")
        assert [file.data for file in sent(chat)] == [b"\0\xff\1", b'"a";"b"\r\n"\'=1+1";"-2"\r\n']
