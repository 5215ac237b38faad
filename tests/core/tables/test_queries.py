import subprocess
import sys

import pytest

from core.knowledge.library import Library
from core.store.tables import StoredTable
from core.types.audience import TEAM, channel_audience
from core.types.messages import message_ref
from tests.sample_sheets import tickets, workbook
from tests.servers.llm import call, prompt_text, prompt_tokens
from tests.stored import all_bytes, rows

OPEN = "SELECT team, count(*) AS n\nFROM tickets WHERE status = 'open' GROUP BY 1 ORDER BY 2 DESC,1"


def offered(request):
    return [one["function"]["name"] for one in request.get("tools", [])]


async def test_a_long_sheet_is_computed_on_and_so_is_its_follow_up(chat, model, attach):
    model.queue(call("query_tables", sql=OPEN), "Billing has 84, Platform 83 and Support 83.")
    file = attach("Tickets.csv", tickets())
    reply = await chat.say("ana", "How many open tickets per team?", attachments=file)
    first, second = model.chat_requests
    assert "query_tables" in offered(first) and prompt_tokens(first) < 1500
    told = ("tickets: 1000 rows", "opened DATE, hours DECIMAL", "'open', 'closed'", "| 1 | Billing")
    assert all(text in prompt_text(first) for text in told)
    assert "| Billing | 84 |\n| Platform | 83 |\n| Support | 83 |" in prompt_text(second)
    assert chat.last_turn.grounded and "read only" not in reply.note
    assert OPEN in (await chat.press("ana", reply, "Why?")).text

    model.queue(call("query_tables", sql="SELECT sum(hours) FROM tickets"), "In all 9120 hours.")
    await chat.say("ana", "And how many hours in all?")
    assert "query_tables" in offered(model.chat_requests[-2])
    assert "| 3497.0 |" in prompt_text(model.chat_requests[-1])
    assert chat.last_turn.grounded is False


async def test_a_librarys_sheet_is_described_only_when_it_bears_and_is_cited(chat, model):
    await Library(chat.services).add_bytes("tickets.csv", tickets(200))
    for unrelated in ("hi", "Why is the sky blue?"):
        await chat.say("bo", unrelated)
        assert "tickets" not in prompt_text(model.chat_requests[-1])
        assert not {"query_tables", "send_file"} & set(offered(model.chat_requests[-1]))
    model.queue(call("query_tables", sql=OPEN), "Billing has 17 open tickets.")
    reply = await chat.say("ana", "How many open tickets per team?")
    assert "SQL table tickets: 200 rows" in prompt_text(model.chat_requests[-2])
    assert "query_tables" in offered(model.chat_requests[-2])
    assert "| Billing | 17 |" in prompt_text(model.chat_requests[-1])
    assert "tickets.csv" in reply.text


async def test_a_query_sees_only_what_the_asker_may_read_here(chat, use, attach):
    library, secret = Library(chat.services), chat.channel("hr", "private", ["ana"])
    await library.add_bytes("pay.csv", b"who,pay\nBo,4417\nCy,1", channel_audience(secret))
    await library.add_bytes("rota.csv", b"who,day\nBo,5528\nCy,1", TEAM)
    await use("query_tables", sql="SELECT 1", attachments=attach("mine.csv", "a,b\nx,6639\ny,1"))
    assert "4417" in await use("query_tables", place=secret, sql="FROM pay")
    assert "6639" in await use("query_tables", sql="FROM mine")
    general = chat.channel("general")
    for user, place in [("bo", None), ("ana", general)]:
        for sql in ("FROM pay", "FROM query_table('mine')", "DESCRIBE pay"):
            told = await use("query_tables", user, place, sql=sql)
            assert "There is no table" in told and ".csv" not in told.replace("rota.csv", "")
        assert "Tables: rota (from rota.csv)." in await use(
            "query_tables", user, place, sql="SHOW TABLES"
        )
    shared = chat.channel("with-a-client", "shared")
    assert "No sheet can be read" in await use("query_tables", "bo", shared, sql="FROM rota")


async def test_a_query_reaches_no_file_address_or_extension(use, model, tmp_path):
    (file := tmp_path / "secret.csv").write_text("a\nhunter2")
    for sql in (
        f"FROM read_text('{file}')",
        f"FROM '{file}'",
        f"FROM glob('{tmp_path}/*')",
        f"FROM read_csv('{model.openai_url}/models')",
        f"COPY (SELECT 1) TO '{tmp_path}/out.csv'",
        f"ATTACH '{tmp_path}/out.db'",
        "LOAD httpfs",
        f"SET enable_external_access = true; FROM '{file}'",
    ):
        told = await use("query_tables", sql=sql)
        assert told.startswith('{"ok": false') and "hunter2" not in told, sql
    assert not list(tmp_path.glob("out.*"))


async def test_rows_and_memory_are_limited_and_the_next_query_runs(use):
    told = await use("query_tables", sql="FROM range(1000000000000)")
    assert "of over 200 rows" in told
    assert "was stopped" in await use("query_tables", sql="SELECT range(400000000)")
    assert "| 2 |" in await use("query_tables", sql="SELECT 1 + 1;")


@pytest.mark.slow
async def test_an_endless_query_is_stopped(use):
    assert "was stopped" in await use(
        "query_tables", sql="SELECT sum(range) FROM range(1e15::int8)"
    )


async def test_names_joins_pivots_and_mistakes(chat, use, attach):
    book = workbook(Staff=[["team", "heads"], ["Billing", 4]], Notes=[["a", "b"], [1, 2]])
    await Library(chat.services).add_bytes("2026 Plan.xlsx", book)
    await Library(chat.services).add_bytes("tickets.csv", tickets(10))
    join = 'SELECT count(*) / heads FROM Tickets JOIN "2026 plan_staff" USING (team) GROUP BY heads'
    file = attach("tickets.csv", tickets())
    assert "| 83.5 |" in await use("query_tables", sql=join, attachments=file)
    pivot = "PIVOT tickets_2 ON status USING count(*) GROUP BY team ORDER BY 1"
    assert "| Billing | 3 | 1 |" in await use("query_tables", sql=pivot)
    assert "hours" in await use("query_tables", sql="SELECT hour FROM tickets")
    assert "Every value of team" in await use("query_tables", sql="DESCRIBE tickets;")
    assert "cannot be changed" in await use("query_tables", sql="DELETE FROM tickets")


async def test_the_asker_is_told_of_a_doubt_that_the_query_rests_on(chat, use, attach):
    file = attach("due.csv", "day,n\n01/02/2026,1\n03/04/2026,2")
    await use("query_tables", sql="SELECT sum(n) FROM due", attachments=file)
    assert chat.last_turn.answer == "Done."
    await use("query_tables", sql="SELECT month(day), count(*) FROM due GROUP BY 1")
    assert "01/02/2026 is ambiguous" in chat.last_turn.answer


@pytest.mark.parametrize("is_attached", [True, False])
async def test_erasing_a_sheet_takes_its_table_results_and_files(chat, model, attach, is_attached):
    services, data = chat.services, b"client,owed\nZanzibarquux,4417\nOther,1"
    if is_attached:
        await chat.say("ana", "Keep this", attachments=attach("owed.csv", data))
        ref = message_ref(chat.said[0].place, chat.said[0].id)
    else:
        await Library(services).add_bytes("owed.csv", data)
        ref = (await Library(services).documents())[0].ref
    model.queue(call("send_table", sql="FROM owed", name="a.csv"), "Zanzibarquux owes 4417.")
    await chat.say("ana", "Export who owes what")
    (table,) = rows(services, StoredTable)
    assert b"Zanzibarquux" in all_bytes(services.settings.home)
    await services.erasure.erase([ref])
    left = all_bytes(services.settings.home)
    assert not rows(services, StoredTable)
    assert b"zanzibarquux" not in left.lower() and table.data[-200:] not in left


async def test_a_new_version_replaces_the_table(chat, use):
    for count in (10, 20):
        await Library(chat.services).add_bytes("tickets.csv", tickets(count))
    assert "| 20 |" in await use("query_tables", sql="SELECT count(*) FROM tickets")
    assert len(rows(chat.services, StoredTable)) == 1


async def test_a_help_desk_answers_from_its_own_sheets(start, model):
    chat = await start(critic={"review": "never"}, places={"desk": {"documents": ["help"]}})
    await Library(chat.services).add_bytes("tickets.csv", tickets(200), collection="help")
    await Library(chat.services).add_bytes("pay.csv", b"who,pay\nBo,4417\nCy,1")
    queries = (call("query_tables", sql=sql) for sql in ("FROM pay", OPEN))
    model.queue(*queries, "Billing has 17 open tickets.")
    reply = await chat.say("ana", "How many open tickets has Billing?", chat.channel("desk"))
    assert "There is no table pay" in prompt_text(model.chat_requests[-1])
    assert reply.text.startswith("Billing has 17")


async def test_an_encrypted_corvid_leaves_nothing_of_a_sheet_readable(start, model, database_url):
    if database_url:
        pytest.skip("only SQLite is encrypted")
    chat = await start(critic={"review": "never"}, encryption_key="a long key " * 4)
    await Library(chat.services).add_bytes("owed.csv", b"client,owed\nZanzibarquux,4417\nOther,1")
    model.queue(call("send_table", sql="FROM owed", name="a.csv"), "Done.")
    await chat.say("ana", "Export who owes what")
    assert b"Zanzibarquux" in chat.posts[-1].versions[0].file.data
    assert b"Zanzibarquux" not in all_bytes(chat.services.settings.home)


@pytest.mark.slow
def test_starting_loads_no_engine_and_no_plotting(environment):
    code = "import sys, core.app.features; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert not {"duckdb", "matplotlib", "pyarrow", "xlsxwriter"} & set(loaded.split())
