import re

import pytest

from core.history.notes import asked_for
from tests.servers.llm import call

QUESTION = "when are deploys?"


async def test_a_note_is_cited_to_colleagues_and_changed_by_its_author_or_an_admin(
    team, slack, model
):
    await team.start()
    await team.ask("UBEN", "CENG", "Remember for everyone that deploys are on Tuesdays")
    [told] = [post for post in slack.replies("CENG") if not post.only_for]
    number = re.search(r"note (\d+) is kept for everyone who can read #eng", told.text)[1]
    model.queue("On Tuesdays [1].")
    assert "deploys are on Tuesdays" in await team.ask("UADA", "CGENERAL", QUESTION)
    assert re.search(r"Team note \d+ in #eng, Ben, \d{4}-", slack.replies("CGENERAL")[0].text)
    assert "Tuesdays" not in await team.ask("UGUS", None, QUESTION)
    assert "Only its author" in await team.command("UGUS", None, f"notes remove {number}")

    await team.command("UBEN", None, f"notes correct {number} deploys are on Zebradays")
    assert "Zebradays (Ben" in await team.command("UADA", None, "notes")
    prompt = await team.ask("UADA", None, QUESTION)
    assert "Zebradays" in prompt
    assert "Tuesdays" not in prompt
    await team.command("UADA", None, f"notes remove {number}")
    assert not team.is_on_disk("Zebradays")


async def test_a_private_channels_note_stays_with_its_members(team):
    await team.start()
    await team.command("UADA", "CHR", "remember for everyone: deploys are on Tuesdays")
    assert "Tuesdays" in await team.ask("UADA", None, QUESTION)
    assert "Tuesdays" not in await team.ask("UADA", "CENG", QUESTION)
    assert "Tuesdays" not in await team.ask("UBEN", None, QUESTION)
    assert "Tuesdays" not in await team.command("UBEN", None, "notes")


async def test_from_a_dm_only_an_admin_speaks_for_the_team(team, slack):
    await team.start()
    await team.ask("UBEN", None, "remember for everyone that deploys are on Fridays")
    assert "kept nothing" in slack.posts[-1].text
    await team.ask("UADA", None, "remember for everyone that deploys are on Tuesdays")
    assert "Tuesdays" in await team.ask("UBEN", "CENG", QUESTION)
    assert "Tuesdays" not in await team.ask("UBEN", "CVENDOR", QUESTION)


async def test_a_note_outlives_an_edit_of_its_message_and_not_its_deletion(team, slack, model):
    await team.start()
    model.queue(call("team_note", text="deploys are on Tuesdays"))
    await team.ask(
        "UBEN", "CENG", "The whole team should know, so remember: deploys are on Tuesdays"
    )
    [(_, ts)] = slack.said
    await team.do(lambda: slack.edit("CENG", ts, text="Deploys are on Tuesdays!"))
    assert "Tuesdays" in await team.command("UADA", None, "notes")
    await team.do(lambda: slack.delete("CENG", ts))
    assert "Tuesdays" not in await team.command("UADA", None, "notes")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Remember for everyone that deploys are on Tuesdays.", "deploys are on Tuesdays."),
        ("please remember this for the whole team: VPN first", "VPN first"),
        ("Remember for everybody here, lunch is at noon", "lunch is at noon"),
        ("remember for all future answers that I like tea", ""),
        ("remember for everyone's sake that I am vegan", ""),
        ("remember for the team lunch that I am vegan", ""),
        ("remember that I baked a cake for everyone", ""),
    ],
)
def test_only_a_plain_request_makes_a_note(text, note):
    assert asked_for(text) == note
