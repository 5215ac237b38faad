"""CSV files that the first release stored."""

import shutil
from pathlib import Path

import pytest

from core.files import read_file
from core.files.chunking import split
from core.store.restore import restore
from core.store.tables import StoredTable
from tests.sample_sheets import tickets
from tests.servers.llm import call, prompt_text
from tests.stored import rows, sql

FIRST_FORMAT = Path(__file__).parents[2] / "fixtures" / "format-0001.db"
ALIKE = b"team,hours\n" + b"Billing,1\n" * 700 + b"a|b,2\n" * 300
LONG_CELLS = b"note,hours\n" + b"".join(b"%d %b,2\n" % (n, b"so on " * 250) for n in range(9))


@pytest.mark.parametrize(
    ("data", "expected"),
    [(tickets(), "| 1000 | 3497.0 |"), (ALIKE, "| 1000 | 1300 |"), (LONG_CELLS, "| 9 | 18 |")],
    ids=["tickets", "rows alike", "long cells"],
)
async def test_an_old_upload_is_rebuilt_from_its_text(
    start, make_services, model, tmp_path, data, expected
):
    old = shutil.copy(FIRST_FORMAT, tmp_path / "old.db")
    ((document,),) = sql(old, "SELECT min(id) FROM document WHERE NOT is_correction")
    names = "source = 'tickets.csv', title = 'tickets.csv', audience = 'team'"
    sql(old, f"UPDATE document SET {names} WHERE id = {document}")
    columns = [
        row[1] for row in sql(old, "PRAGMA table_info(chunk)") if row[1] not in ("id", "text")
    ]
    ((first,),) = sql(old, f"SELECT min(id) FROM chunk WHERE document_id = {document}")
    copied = ", ".join(columns)
    for chunk in split(read_file("tickets.csv", data).passages):
        sql(
            old,
            f"INSERT INTO chunk (text, {copied}) "
            f"SELECT '{chunk.text}', {copied} FROM chunk WHERE id = {first}",
        )
    sql(
        old,
        f"DELETE FROM chunk WHERE document_id = {document} "
        "AND text NOT LIKE '%|%' AND text NOT LIKE '%so on%'",
    )
    restore(make_services().settings, old)

    chat = await start(critic={"review": "never"})
    await chat.settle()  # the old data holds a queued turn, which would take the model's replies
    model.queue(call("query_tables", sql="SELECT count(*), sum(hours) FROM tickets"), "Done.")
    await chat.say("zed", "How many tickets are there?")
    assert expected in prompt_text(model.chat_requests[-1])
    await chat.services.erasure.erase([f"document:{document}"])
    assert not rows(chat.services, StoredTable)
