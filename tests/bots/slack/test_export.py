import json
import zipfile

import pytest

from bots.cli.exports import add_export
from bots.slack.export import is_export
from core.app.assistant import Assistant
from core.base.errors import CorvidError
from core.history.importing import remove_export
from core.store.chat_index import IndexedMessage
from core.types.messages import Message
from tests.servers.llm import prompt_text
from tests.stored import all_bytes, rows
from tests.team import Team, export_zip

QUESTION = "Which database do we use for the job queue?"
ROOT = "1700000000.000100"


def said(text, ts=ROOT, user="UADA", **fields):
    return {"type": "message", "user": user, "text": text, "ts": ts, **fields}


THREAD = [
    said("Which database for the job queue, <@UBEN>?", thread_ts=ROOT),
    said("<@UBEN> has joined the channel", "1700000001.000100", subtype="channel_join"),
    said("Postgres &amp; nothing else.", "1700200000.000100", "UBEN", thread_ts=ROOT),
]
CHANNELS = {("CENG", "eng"): THREAD, ("CHR", "hr"): [said("The job queue database is Zebracorn.")]}


@pytest.fixture
def export(tmp_path):
    return export_zip(tmp_path / "export.zip", CHANNELS, ["CHR"], [said("Quokkasecret")])


@pytest.mark.slow
def test_the_command_line_imports_searches_and_removes_an_export(corvid, export, tmp_path):
    added = corvid("docs", "add", export)
    assert "#hr is not open" in added.stderr
    assert json.loads(corvid("docs", "add", export, "--json").stdout)["added"] == 0
    [found] = json.loads(corvid("docs", "search", "job queue", "--json").stdout)["results"]
    assert (found["source"], found["author"], found["date"]) == ("#eng", "Ada", "2023-11-14")
    assert "job queue, @Ben?\nBen (Fri 2023-11-17 05:46): Postgres & nothing else." in found["text"]
    assert not any(word in all_bytes(tmp_path / "home") for word in (b"Zebracorn", b"Quokka"))
    assert corvid("docs", "remove", "export.zip").returncode == 0
    assert b"nothing else" not in all_bytes(tmp_path / "home")


async def test_open_channels_are_the_teams_until_they_close(make_services, model, slack, export):
    team = Team(make_services, model, slack=slack)
    for (channel, _), messages in CHANNELS.items():
        slack.said |= {(channel, one["ts"]): one for one in messages}

    async def through_the_api(user):
        await Assistant(team.services).ask(Message.direct(QUESTION, user, "api"))
        return prompt_text(model.chat_requests[-1])

    try:
        await team.start()
        await add_export(team.services, export)
        await team.embed()
        assert "Zebracorn" in await team.ask("UADA", None, QUESTION)
        assert "Zebracorn" not in await team.ask("UBEN", None, QUESTION)
        assert "Postgres" not in await team.ask("UBEN", "CLOBBY", QUESTION)

        await team.index("CENG")
        assert len(rows(team.services, IndexedMessage)) == 3
        await team.do(lambda: slack.say("UBEN", "CENG", "The queue is Quokka now.", thread=ROOT))
        prompt = await through_the_api("one")
        assert "Postgres" in prompt
        assert not any(word in prompt for word in ("Zebracorn", "Quokka"))

        await team.do(lambda: slack.make_private("CENG"))
        assert "Postgres" not in await through_the_api("another")
    finally:
        await team.stop()


async def test_an_export_reads_alike_unpacked_or_zipped_again(services, export, tmp_path):
    again = export_zip(tmp_path / "again.zip", {("CENG", "équipe"): THREAD}, folder="My export/")
    with zipfile.ZipFile(export) as archive:
        archive.extractall(tmp_path / "unpacked")
    for path in (again, tmp_path / "unpacked"):
        assert is_export(path)
        assert (await add_export(services, path)).added
        assert len(rows(services, IndexedMessage)) == 2
        await remove_export(services, path.name)


async def test_a_damaged_day_is_named_and_the_rest_is_kept(services, export, tmp_path):
    with zipfile.ZipFile(export, "a") as archive:
        archive.writestr("eng/2024-01-01.json", '[{"ts": ')
    report = await add_export(services, export)
    assert "eng/2024-01-01.json" in report.failed[0]
    assert len(rows(services, IndexedMessage)) == 2
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("channels.json", "{}")
    with pytest.raises(CorvidError, match=r"channels\.json"):
        await add_export(services, tmp_path / "other.zip")
