import asyncio
import json

import pytest
from sqlalchemy import select

from core.app.assistant import Assistant
from core.store import reminders, work
from core.store.schema import METADATA
from tests.chat import Chat
from tests.servers.llm import prompt_text
from tests.waiting import free_port, until

pytestmark = pytest.mark.slow


@pytest.fixture
def database_url():
    return None


def contents(services):
    def read(session):
        return {
            table.name: session.execute(select(table).order_by(*table.primary_key)).all()
            for table in METADATA.sorted_tables
        }

    return {name: sorted(rows, key=repr) for name, rows in services.db.run(read).items()}


@pytest.fixture
async def used(services, corvid, tmp_path):
    """The chat of an SQLite install that has been used, and is now stopped."""
    (tmp_path / "rules.md").write_text("# Rules\n\nThe café closes at nine.")
    assert corvid("docs", "add", "rules.md").returncode == 0
    async with Assistant(services).running() as assistant:
        chat = Chat(assistant)
        await chat.say("ana", "My parrot is called Quillfeather 🦜")
        await chat.command("ana", "remind", "in 10 minutes to water the fern")
        await chat.command("ana", "remind", "in 20 minutes to be erased")
        await services.erasure.erase(["reminder:2"])
    chat.contents = contents(services)
    await services.aclose()
    return chat


async def test_everything_moves_and_goes_on(
    used, corvid, postgres_url, make_services, model, clock
):
    moved = corvid("migrate", "--json", env={"CORVID_DATABASE_URL": postgres_url})
    assert json.loads(moved.stdout)["tables"] == {
        name: len(rows) for name, rows in used.contents.items()
    }
    services = make_services(database_url=postgres_url)
    assert contents(services) == used.contents == contents(make_services())

    clock.advance(days=1)
    async with Assistant(services).running() as assistant:
        used.attach(assistant)
        await until(lambda: "Reminder: water the fern" in used.posts[-1].text)
        await used.say("ana", "What is my parrot called?")
        assert "Quillfeather" in prompt_text(model.chat_requests[-1])
        await used.command("ana", "remind", "in 5 minutes to get a new id")
    assert [one.id for one in services.db.run(reminders.of_owners, ["slack:ana"])] == [3]


async def test_target_that_holds_data_is_left_alone(services, corvid, postgres_url, make_services):
    await services.work.enqueue("ours", {})
    target = make_services(database_url=postgres_url)
    await target.work.enqueue("theirs", {})
    before = contents(target)
    await asyncio.gather(services.aclose(), target.aclose())
    refused = corvid("migrate", postgres_url)
    assert (refused.returncode, "holds data" in refused.stderr) == (1, True)
    assert contents(make_services(database_url=postgres_url)) == before


async def test_work_of_a_killed_process_is_free_after_the_move(
    services, corvid, postgres_url, make_services
):
    work_id = await services.work.enqueue("chore", {})
    services.db.run(work.claim, [work_id], "killed", services.clock.now())
    await services.aclose()
    assert corvid("migrate", postgres_url).returncode == 0
    row = make_services(database_url=postgres_url).db.run(work.get, work_id)
    assert (row.status, row.worker) == ("queued", None)


async def test_running_install_is_refused(chat, corvid, postgres_url):
    await chat.say("ana", "hi")
    assert "Stop it first" in corvid("migrate", postgres_url).stderr


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("", "Name the PostgreSQL database"),
        ("sqlite:///other.db", "must be a PostgreSQL URL"),
        ("postgresql://corvid:hunter2secret@127.0.0.1:{port}/corvid", "unavailable"),
    ],
)
def test_wrong_target_is_named_without_its_password(services, corvid, target, cause):
    services.db.close()
    refused = corvid("migrate", target.format(port=free_port()))
    assert (refused.returncode, cause in refused.stderr) == (1, True)
    assert "hunter2secret" not in refused.stderr


def test_empty_data_folder_is_refused(corvid, postgres_url):
    assert "nothing to move" in corvid("migrate", postgres_url).stderr
